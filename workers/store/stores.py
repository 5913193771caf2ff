"""Everything that is kept in Redis about questions and people."""

from collections.abc import Callable

from redis import Redis

from agent.core.question import Asker
from workers.queue.inbox import Inbox
from workers.schedules.store import Schedules
from workers.settings import AuditSettings, WorkerSettings
from workers.store.answers import Answers
from workers.store.audit import AuditTrail
from workers.store.failures import Failures
from workers.store.lessons import LessonStore
from workers.store.placeholders import Placeholders
from workers.store.results import Results
from workers.store.review import ReviewQueue
from workers.store.scans import RedisScans
from workers.store.threads import Threads
from workers.store.tokens import DailyTokens


class Stores:
    def __init__(self, client: Redis, workers: WorkerSettings, audit: AuditSettings) -> None:
        self.client = client
        self.threads = Threads(client, workers)
        self.answers = Answers(client, workers)
        self.results = Results(client)
        self.placeholders = Placeholders(client, workers)
        self.tokens = DailyTokens(client, workers)
        self.failures = Failures(client, audit)
        self.audit = AuditTrail(client, audit)
        self.schedules = Schedules(client)
        self.lessons = LessonStore(client)
        self.review = ReviewQueue(client, audit)
        self._settings = workers, audit

    def through(self, transaction: Redis) -> "Stores":
        """The same stores, with their writes queued in a transaction."""
        return Stores(transaction, *self._settings)

    def prune(self) -> None:
        """Drop what is past the retention period. All else expires by itself."""
        self.audit.prune()
        self.failures.prune()
        self.review.prune()

    def forget(self, user: str, inbox: Inbox) -> dict[str, int]:
        """Erase a person, named by id or e-mail address. Returns how much went, by kind."""
        named = is_user(user)
        seen = [entry.asker for entry in self.audit.entries() if named(entry.asker)]
        seen += (one for each in self.review.filed() for one in (each.report.by, each.report.asker) if named(one))
        # One person has an id on each platform, and not every record has their address.
        ids = {user, *(asker.id for asker in seen)}

        def is_them(asker: Asker) -> bool:
            return asker.id in ids or named(asker)

        return {
            "waiting questions": inbox.forget(ids),
            "turns of threads": self.threads.forget(is_them),
            "kept answers": self.answers.forget(is_them),
            "results of calls": self.results.forget(is_them),
            "placeholders": self.placeholders.forget(is_them),
            "schedules": self.schedules.forget(is_them),
            "failed questions": self.failures.forget(is_them),
            "reports to curators": self.review.forget(is_them),
            "days of scans": RedisScans(self.client).forget(is_them),
            # Last, so that a run that is cut short can be repeated by address.
            "audit entries": self.audit.forget(is_them),
        }


def is_user(user: str) -> Callable[[Asker], bool]:
    """A test for the person with this id or e-mail address."""
    return lambda asker: bool(user) and (asker.id == user or asker.email.casefold() == user.casefold())
