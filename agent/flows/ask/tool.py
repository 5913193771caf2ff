"""What a tool is. Its docstring and fields are what the model is told."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from pydantic import BaseModel

from agent.core.answer import Answer, Draft, Part
from agent.flows.context import RunContext
from agent.llm.prompt import Masked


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
    def briefing(cls, ctx: RunContext) -> Iterable[Masked]:
        """Lines for the system prompt, such as the sources that the tool can search."""
        return ()

    @abstractmethod
    def use(self, ctx: RunContext) -> str | Final | Answer:
        """Text goes back to the model, and must have been masked."""
