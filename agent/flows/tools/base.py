"""What a tool is. Its docstring and fields are what the model is told."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, TypeAlias

from langchain_core.messages import ToolCall
from pydantic import BaseModel

from agent.calendar.periods import NamedPeriod
from agent.core.answer import Answer, Choice, Draft, Part, Status
from agent.flows.context import RunContext
from agent.llm.prompt import Masked
from agent.metrics.written import read_period

GAP = "I could not answer the rest of your message. Ask it by itself."


@dataclass(frozen=True)
class TextReply:
    """A reply that the model wrote, with its references and placeholders, and that has yet to be checked."""

    text: str
    status: Status = "answered"
    choices: tuple[Choice, ...] = ()
    explains: bool = False


@dataclass(frozen=True)
class Plan:
    """What the answer is to be made of: queries to run, and parts that are finished."""

    drafts: tuple[Draft, ...] = ()
    sentences: tuple[str, ...] = ()
    """One for each draft, as the model wrote it. Empty where it wants to read the result first."""
    parts: tuple[Part, ...] = ()
    bare: bool = False
    """The model wrote nothing but SQL, so a plain label will do."""
    asides: tuple[TextReply, ...] = ()
    """Words for a part of the message that needs no query."""

    @property
    def queries(self) -> list[tuple[object, ...]]:
        """What decides the results, whatever is said of them."""
        return [
            (each.sql.split(), each.parameters, each.outlook, each.exact, each.everyone, each.include)
            for each in self.drafts
        ]

    def after(self, earlier: "Plan", settled: Sequence[tuple[Draft, str]]) -> "Plan":
        """With what a model that corrects one part of a message does not send again. `settled` needed no correction."""
        sent = [each.sql.split() for each in self.drafts]
        kept = [each for each in settled if each[0].sql.split() not in sent][: max(0, len(earlier.drafts) - len(sent))]
        return replace(
            self,
            drafts=(*(draft for draft, _ in kept), *self.drafts),
            sentences=(*(sentence for _, sentence in kept), *self.sentences),
            parts=self.parts or earlier.parts,
            asides=self.asides or earlier.asides,
        )


@dataclass(frozen=True)
class Handover:
    """The model has begun another flow with these calls, none of which has been made."""

    calls: tuple[ToolCall, ...]


Effect: TypeAlias = Masked | Plan | TextReply | Answer
"""Text goes back to the model, and an empty one holds no reply up. An `Answer` ends the question."""


class Tool(BaseModel, ABC):
    name: ClassVar[str]
    hands_over: ClassVar[bool] = False
    """Calling it passes the question on to another flow: that of investigations, or that of schedules."""

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return True

    @classmethod
    def briefing(cls, ctx: RunContext) -> Iterable[Masked]:
        """Lines for the system prompt, such as the sources that the tool can search."""
        return ()

    @abstractmethod
    def use(self, ctx: RunContext) -> Effect: ...


def period_of(ctx: RunContext, argument: str) -> NamedPeriod | None:
    """A model may spell one as it would a parameter: `last_month`. Raises BadQuery."""
    return read_period(argument.replace("_", " "), ctx.calendar) if argument.strip() else None
