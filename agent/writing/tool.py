"""What a tool is. Its docstring and fields are what the model is told."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, Self

from pydantic import BaseModel

from agent.answer import Answer, Draft, Part
from agent.inquiry import Inquiry


@dataclass(frozen=True)
class Final:
    """What the answer is to be made of: queries to run, and parts that are finished."""

    drafts: tuple[Draft, ...] = ()
    parts: tuple[Part, ...] = ()


class Tool(BaseModel, ABC):
    name: ClassVar[str]

    @classmethod
    def offered(cls, inquiry: Inquiry) -> bool:
        return True

    @classmethod
    def briefing(cls, inquiry: Inquiry) -> Iterable[str]:
        """Lines for the system prompt, such as the sources that the tool can search. They must have been masked."""
        return ()

    @classmethod
    def guess(cls, inquiry: Inquiry) -> tuple[float, Self] | None:
        """For models that cannot call tools: the call that fits the question better than SQL would, and how surely."""
        return None

    @abstractmethod
    def use(self, inquiry: Inquiry) -> str | Final | Answer:
        """Text goes back to the model, and must have been masked."""
