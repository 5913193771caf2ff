"""The way in, for the bot process. A call returns once its event is stored, and raises `Unavailable` if it is not."""

import logging
from collections.abc import Iterator
from contextlib import suppress

from opentelemetry.trace import Span, SpanKind
from redis import RedisError

from agent.core import tracing
from agent.core.calls import Arguments, Ask
from agent.core.errors import SetupError
from agent.core.files import digest
from agent.core.question import MAX_QUESTION_CHARACTERS
from workers.callers import Caller
from workers.chat import Message, Place, Press
from workers.phrases import is_stop, is_thanks
from workers.queue.inbox import STOP, Inbox, Quota, Role
from workers.queue.jobs import Job, button_of, job_id
from workers.queue.wakeups import Wakeups
from workers.redis.connection import connect, reaching_redis
from workers.redis.errors import WrongKeys, explain
from workers.redis.keys import key, require_writes
from workers.settings import RedisSettings, WorkerSettings
from workers.store import metrics
from workers.store.results import NEWS, Result, Results, Standing

log = logging.getLogger(__name__)


class Intake:
    def __init__(self, redis: RedisSettings, workers: WorkerSettings) -> None:
        self._client = connect(redis)
        self._inbox = Inbox(self._client, workers)
        self._results = Results(self._client)
        self._wakeups = Wakeups(redis)
        self._trouble = ""

    def require_own_keys(self) -> None:
        """Raises `SetupError` if settings name the wrong ones. A Redis that is down is checked when it is back."""
        try:
            self._client.ping()
        except WrongKeys as error:
            raise SetupError(str(error)) from None
        except RedisError as error:
            log.warning("redis_warning", extra={"reason": explain(error)})

    def hear(self, message: Message) -> None:
        """Take any human message. What is not for the bot is dropped unstored, and so is a second delivery."""
        if not message.addressed and not message.text.strip():
            return
        text = _storable(message.text)
        job, span = _received(message.model_copy(update={"text": text}))
        quota: Quota = "" if is_thanks(text) else "question"
        with reaching_redis():
            self._added(job, span, self._inbox.add(job, role=_role(message), quota=quota, stop=is_stop(text)))

    def press(self, press: Press) -> None:
        """A double click counts once."""
        press = press.model_copy(update={"text": _storable(press.text)})
        job, span = _received(press)
        with reaching_redis():
            if press.action == STOP:  # Every worker may be busy, one of them with that very job.
                self._inbox.stop(press.value, press.user)
            self._added(job, span, self._inbox.add(job, quota="press", button=button_of(press)))

    def opened(self, view: Press) -> None:
        """Someone looked at a page of the app's. That is no request, so it counts against no limit."""
        job, span = _received(view, version=2)
        with reaching_redis():
            self._added(job, span, self._inbox.add(job))

    def call(self, door: str, caller: Caller, arguments: Arguments, event_id: str) -> tuple[str, str]:
        """The job's id, and "queued", "duplicate", or the limit that it is over: "person" or "queue"."""
        place = Place(platform=door, workspace="", channel=caller.credential, direct=True)
        event_id = f"{caller.id}:{event_id}"
        thread = (isinstance(arguments, Ask) and arguments.thread) or job_id(place, event_id)
        place = place.model_copy(update={"thread": digest(caller.id, thread)})
        message = Message(id=event_id, place=place, user=caller.asker.id, text=arguments.wording, addressed=True)
        job, span = _received(message, version=2, call=arguments.call, caller=caller)
        with reaching_redis():
            outcome = self._inbox.add(job, quota="lookup" if arguments.is_lookup else "question")
            self._added(job, span, outcome)
        return job.id, outcome

    def standing(self, caller: Caller, call_id: str) -> Standing | None:
        """None also for somebody else's call."""
        with reaching_redis():
            found = self._results.standing(call_id)
        return found if found and found.caller.id == caller.id else None

    def whole_result(self, standing: Standing) -> Result | None:
        with reaching_redis():
            return self._results.whole(standing.id)

    def cancel(self, standing: Standing) -> None:
        with reaching_redis():
            self._inbox.stop(standing.id, standing.caller.asker.id)

    def news_of_calls(self) -> Iterator[str]:
        """The id of each call that gets further, and "" each quiet second. Ends when Redis is lost."""
        with suppress(RedisError), self._client.pubsub(ignore_subscribe_messages=True) as news:
            news.subscribe(key(self._client, NEWS))
            while True:
                message = news.get_message(timeout=1)
                yield message["data"] if message else ""

    def heard_own_post(self, marker: str, message_id: str) -> None:
        with reaching_redis():
            self._inbox.heard_own_post(marker, message_id)

    def withdraw(self, place: Place, message_id: str) -> None:
        """A message was deleted: if it is a question, stop working on it."""
        with reaching_redis():
            self._inbox.withdraw(job_id(place, message_id))

    def ready(self) -> bool:
        """Whether an event could be stored now."""
        try:
            require_writes(self._client)
        except RedisError as error:
            if self._trouble != (reason := explain(error)):
                log.error("redis_down", extra={"error": type(error).__name__, "reason": reason})
            self._trouble = reason
            return False
        if self._trouble:
            log.info("redis_back")
        self._trouble = ""
        return True

    def metrics(self) -> bytes:
        """Prometheus text, for the whole installation."""
        with reaching_redis():
            return metrics.exposition(self._client, self._inbox.backlog())

    def _added(self, job: Job, span: Span, outcome: str) -> None:
        if outcome == "queued":
            span.end()  # One that is never ended is never sent, so talk and second deliveries leave no trace.
            log.info("queued", extra={"question": job.id, "user": job.event.user, "channel": job.event.place.channel})
            self._wakeups.send(self._inbox.backlog(), limit=1)


def _received(event: Message | Press, **more: object) -> tuple[Job, Span]:
    attributes = {"askrow.question": job_id(event.place, event.id), "askrow.platform": event.place.platform}
    span = tracing.begin("receive", SpanKind.PRODUCER, attributes)
    return Job.of(event, trace=tracing.traceparent(span), **more), span


def _role(message: Message) -> Role:
    if message.command:
        return ""
    if message.addressed:
        return "addressed"
    if not message.mentions_others:
        return "unaddressed"
    return "aside" if message.text.lstrip().startswith("@") else "overheard"


def _storable(text: str) -> str:
    """No more than is needed to see that it is too long, and without the half characters that JSON can carry."""
    return text.strip()[: MAX_QUESTION_CHARACTERS + 1].encode(errors="replace").decode()
