"""What a question writes down as it goes, so that people can follow it and another worker can finish it."""

from typing import Literal, Protocol

from agent.core.answer import Draft, ModelCall
from agent.core.errors import Unavailable
from agent.core.evidence import Evidence
from agent.core.lesson import Lesson
from agent.core.values import Value


class Step(Value):
    """A call of a tool and its response, both as the model saw them."""

    tool: str
    arguments: str
    response: str


class Checkpoint(Value):
    version: Literal[1] = 1
    rights: str
    """A digest of those that the evidence was gathered under."""
    plan: str = ""
    steps: tuple[Step, ...] = ()
    results: dict[str, Evidence] = {}
    """By the names that the model knows them by."""
    labels: dict[str, str] = {}
    """What each result is about, where the model said."""
    refuted: tuple[str, ...] = ()
    """The findings whose check did not hold."""
    seen: tuple[Draft, ...] = ()
    notes: tuple[str, ...] = ()
    facts: tuple[str, ...] = ()
    told_in_private: bool = False
    lessons: tuple[Lesson, ...] = ()
    stand_ins: dict[str, str] = {}
    calls: tuple[ModelCall, ...] = ()
    seconds: float = 0
    """Of the budget, used so far."""


class Journal(Protocol):
    has_queue: bool
    """Whether the question is asked again after `RateLimited`."""

    def last(self) -> Checkpoint | None:
        """From an earlier try at this question."""

    def keep(self, checkpoint: Checkpoint) -> None: ...

    def show(self, progress: str) -> None:
        """To the question's audience."""

    def show_wait(self, seconds: float) -> None:
        """The question is about to wait this long for a model's rate limit."""

    def interrupt(self, cause: Unavailable) -> None:
        """No model could be had."""


class NoJournal:
    """For a question that nobody watches and nobody will resume."""

    has_queue = False

    def last(self) -> Checkpoint | None:
        return None

    def keep(self, checkpoint: Checkpoint) -> None:
        pass

    def show(self, progress: str) -> None:
        pass

    def show_wait(self, seconds: float) -> None:
        pass

    def interrupt(self, cause: Unavailable) -> None:
        pass
