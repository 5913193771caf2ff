"""A unit of work: something that a person did, which is to be dealt with once."""

import hashlib
from typing import Literal

from pydantic import Field

from agent.core.answer import Draft
from agent.core.calls import Call
from agent.core.question import Turn
from agent.core.tracing import traceparent
from agent.core.values import Value
from workers.callers import Caller
from workers.chat import Message, Place, Press

RUN = "scheduled"
"""The action of the job that runs a schedule."""


class Job(Value):
    version: Literal[1, 2] = 1
    """2 for what a worker of the first release would get wrong. It leaves such a job to the others."""
    id: str
    """Names the question in logs, error replies and the audit trail."""
    event: Message | Press
    echo: bool = False
    """The text came from a button and is not in the thread, so the reply repeats it."""
    lead: str = ""
    """Words to put above the answer, after the asker's name."""
    follows: Turn | None = None
    """The turn that the text refers to, which may no longer be the thread's last."""
    drafts: tuple[Draft, ...] = ()
    """Queries to run as they are, in place of asking the model."""
    retries: str = ""
    """The id of a job that failed. This one's turn takes the place of that one's in the thread."""
    trace: str = Field(default_factory=traceparent, exclude_if=lambda trace: not trace)
    """The span that queued it, if traces are on."""
    call: Call | None = Field(None, exclude_if=lambda call: call is None)
    """What a program wants. The reply is then stored for `caller` to fetch, and nothing is posted."""
    caller: Caller | None = Field(None, exclude_if=lambda caller: caller is None)

    @classmethod
    def of(cls, event: Message | Press, **more: object) -> "Job":
        return cls.model_validate({"id": job_id(event.place, event.id), "event": event, **more})

    @property
    def is_in_thread(self) -> bool:
        """It is a message that others can see, and not a press or a slash command."""
        return isinstance(self.event, Message) and not self.event.command

    @property
    def lane(self) -> str:
        """Jobs of one lane run in order. A press or a command has its own, and so waits for no question."""
        return thread_key(self.event.place) if self.is_in_thread else self.id


def job_id(place: Place, event_id: str) -> str:
    """The same for every delivery of an event."""
    return hashlib.sha256(f"{place.platform}:{place.workspace}:{place.channel}:{event_id}".encode()).hexdigest()[:16]


def button_of(press: Press, stage: str = "pressed") -> str:
    """The same for each time that one person presses one button and types the same. `stage` parts the jobs of one."""
    return job_id(press.place, f"{stage}:{press.user}:{press.message}:{press.action}:{press.value}:{press.text}")


def thread_key(place: Place) -> str:
    return f"{place.platform}:{place.workspace}:{place.channel}:{place.thread}"
