"""The state of one job: what the inbox noted about it, and each step that a try has finished.

    queued → admitted → answered → recorded → posted → attached → finished, and the hash is deleted
             `asker`    `turn`     `outcome`  `reply`  `attachment`

A wait or a worker's death at any point leads to another try, which starts again and skips the steps that are done.
`cancelled` ends the job early. After a crash, `failure` and `apologising` leave only the apology to be sent.

The state is stored in the hash `askrow:job:ID`. Workers of two releases may take turns on one job, so a field never
changes its name or its encoding.
"""

from collections.abc import Mapping
from typing import Literal

from agent.core.journal import Checkpoint
from agent.core.question import Asker, Turn
from workers.chat import AttachmentKind, Place, Reply
from workers.queue.jobs import Job
from workers.queue.steps import (
    COUNT,
    FLAG,
    POSITIONS,
    SECONDS,
    SECONDS_OR_NONE,
    TEXT,
    YES_OR_NO,
    Codec,
    Steps,
    Write,
    as_json,
)

Progress = Literal["", "begun", "failed"]
EVIDENCE = ("checkpoint", "turn", "drivers", "reported", "progress")
"""The fields that hold results, or are saved with copies of them. A forgotten person's job stores none."""


class JobState:
    def __init__(self, fields: Mapping[str, str], write: Write) -> None:
        self._steps = steps = Steps(fields, write)

        # Noted by the inbox.
        self.job = steps.of("job", as_json(Job))
        self.arrived = float(fields["arrived"])  # By Redis's clock. Other times are ages of the job.
        self.overheard = "overheard" in fields  # Others talk in the thread, and the bot was not addressed.
        self.stopped_others = "stopped others" in fields  # It is a "stop" that found something to stop.
        self.limit = fields.get("limit")  # Whose limit it is over: `person` or `queue`.
        self.cancelled = fields.get("cancelled")  # `stopped`, `withdrawn` or `forgotten`. The heartbeat updates it.
        self.deaths = int(fields.get("deaths", 0))
        self.died_alone = steps.of("died alone", COUNT)  # How many deaths in company that has spared it.
        self.waits = int(fields.get("waits", 0))

        # The steps of any job, in their order.
        self.place = steps.of("place", as_json(Place))  # Only if the reply has moved to a direct message.
        self.lookup_outage = steps.of("lookup outage", SECONDS)  # When the platform first failed to name the person.
        self.asker = steps.of("asker", as_json(Asker))
        self.is_request = steps.of("request", YES_OR_NO)  # What was overheard has proved to be for the bot.
        self.answer_outage = steps.of("answer outage", SECONDS)  # When the database or the model was first down.
        self.rate_limited = steps.of("rate limited", SECONDS)  # When it was first put off for a model's rate limit.
        self.charged = steps.of("charged", SECONDS)  # When tokens were last counted for an answer that was dropped.
        self.checkpoint = steps.of("checkpoint", as_json(Checkpoint))  # An investigation's evidence so far.
        self.turn = steps.of("turn", as_json(Turn))
        self.outcome = steps.of("outcome", TEXT)  # Saved with the audit entry.
        self.failure = steps.of("failure", TEXT)  # Saved with the entry in `askrow failed`.
        self.apologising = steps.of("apologising", FLAG)
        self.status = steps.of("status", YES_OR_NO)  # The platform may be showing that the bot is at work.
        self.drawn = steps.of("drawn", POSITIONS)  # The parts whose charts are in the answer's own message.
        self.reply = Post(steps, "reply")
        self.mentioned = steps.of("mentioned", FLAG)  # Saved before it is sent, since it is never tried again.
        self.remembered = steps.of("remembered", FLAG)  # A notice, or an answer posted elsewhere, is in its thread.
        self.timed = steps.of("timed", FLAG)  # The reply's time was counted.
        self.tidying_outage = steps.of("tidying outage", SECONDS)  # When a status or placeholder first would not go.

        # Other messages.
        self.parent = Post(steps, "parent")  # What opens a thread for a slash command.
        self.private_reply = Post(steps, "private")
        self.no_private_way = Post(steps, "no private way")
        self.curators_report = Post(steps, "curators")
        self.migration_news = Post(steps, "migration")  # To the owner of a schedule from the first release.
        self.whisper = BlindSend(steps, "whisper")

        # The steps of single handlers.
        self.progress = steps.of("progress", TEXT)  # Of a program's call, which has no placeholder to show it in.
        self.open_to_curators = steps.of("open to curators", YES_OR_NO)
        self.reported = steps.of("reported", FLAG)  # Saved with its reports in the curators' queue.
        self.decided = steps.of("decided", as_json(Reply))  # What a curator is told of her decision.
        self.lesson_removed = steps.of("removed", YES_OR_NO)
        self.schedule_settled = steps.of("started", TEXT)  # The words for what a yes or a no has done.
        self.alert_was = steps.of("was", TEXT)  # What the run before this one found.
        self.with_drivers = steps.of("drivers", as_json(Turn))  # An alert's answer, with what drove it.
        self.was_failing = steps.of("told before", YES_OR_NO)  # Whether the run before this one failed.

    def attachment(self, kind: AttachmentKind, part: int) -> "BlindSend":
        return BlindSend(self._steps, f"{kind} {part}")

    def review_item(self, position: int) -> "BlindSend":
        return BlindSend(self._steps, f"review {position}")

    @property
    def withdrawn(self) -> bool:
        """The question was deleted or its asker forgotten, so nobody waits for a reply."""
        return self.cancelled in ("withdrawn", "forgotten")


class _Send:
    def __init__(self, steps: Steps, name: str) -> None:
        self._steps = steps
        self.name = name
        self.rerouted = steps.of(f"{name} rerouted", FLAG)  # The bot cannot write there, so `direct` takes its place.

    @property
    def direct(self) -> "Post":
        return Post(self._steps, f"{self.name} direct")


class Post(_Send):
    """A message that can be looked for: unsent → `in_doubt` → `message_id`, or back to unsent."""

    def __init__(self, steps: Steps, name: str) -> None:
        super().__init__(steps, name)
        self.in_doubt = steps.of(f"{name} in doubt", SECONDS_OR_NONE)
        self.message_id = steps.of(name, TEXT)
        self.marker = name.replace(" ", "-")
        self.heard = steps.of(f"heard {self.marker}", TEXT)  # Its id, noted by the inbox when the bot hears the post.
        self.placeholder_removed = steps.of(f"{name} placeholder removed", FLAG)

    @property
    def placeholder(self) -> "Post":
        return Post(self._steps, f"{self.name} placeholder")


class BlindSend(_Send):
    """A file or a whisper, which cannot be looked for: unsent → begun → failed, or back to unsent."""

    def __init__(self, steps: Steps, name: str) -> None:
        super().__init__(steps, name)
        self.progress = steps.of(name, Codec[Progress].of_words())
        self.error = steps.of(f"{name} error", TEXT)

    @property
    def error_note(self) -> "BlindSend":
        return BlindSend(self._steps, f"{self.name} note")
