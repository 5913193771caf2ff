"""What a tool is. Its docstring and fields are what the model is told."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Self

from pydantic import BaseModel

from agent.core.answer import Answer, Draft, Part
from agent.flows.context import RunContext


@dataclass(frozen=True)
class Final:
    """What the answer is to be made of: queries to run, and parts that are finished."""

    drafts: tuple[Draft, ...] = ()
    parts: tuple[Part, ...] = ()


class Tool(BaseModel, ABC):
    name: ClassVar[str]

    @classmethod
    def offered(cls, ctx: RunContext) -> bool:
        return True

    @classmethod
    def briefing(cls, ctx: RunContext) -> Iterable[str]:
        """Lines for the system prompt, such as the sources that the tool can search. They must have been masked."""
        return ()

    @classmethod
    def guess(cls, ctx: RunContext) -> tuple[float, Self] | None:
        """For models that cannot call tools: the call that fits the question better than SQL would, and how surely."""
        return None

    @abstractmethod
    def use(self, ctx: RunContext) -> str | Final | Answer:
        """Text goes back to the model, and must have been masked."""
