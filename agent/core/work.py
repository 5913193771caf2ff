"""Whom the running code works for. A thread that is started with `copy_context` inherits it."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from agent.core.budget import Budget

T = TypeVar("T")

question_id: ContextVar[str] = ContextVar("question_id", default="")
_background: ContextVar[bool] = ContextVar("background", default=False)
_budget: ContextVar[Budget | None] = ContextVar("budget", default=None)


class Tag(NamedTuple):
    """What a database is told about a query. Every form of it is safe inside quotes, and holds no question's text."""

    question: str = ""
    background: bool = False

    @property
    def text(self) -> str:
        return " ".join(
            ["askrow", *["background"] * self.background, *[f"question={self.question}"] * bool(self.question)]
        )

    @property
    def comment(self) -> str:
        return f"/* {self.text} */"

    @property
    def labels(self) -> dict[str, str]:
        work = {"app": "askrow", "askrow_work": "background" if self.background else "foreground"}
        return work | ({"askrow_question": self.question} if self.question else {})


def current_tag() -> Tag:
    return Tag(re.sub(r"[^a-z0-9_-]", "_", question_id.get().lower())[:32], _background.get())


def is_background() -> bool:
    return _background.get()


def current_budget() -> Budget | None:
    """Background work has none, even if a question started it."""
    return None if _background.get() else _budget.get()


def in_background() -> AbstractContextManager[None]:
    """Around work that nobody waits for."""
    return _setting(_background, True)


def within(budget: Budget) -> AbstractContextManager[None]:
    """Around a question, so that every wait for a database ends with its budget, or when it is stopped."""
    return _setting(_budget, budget)


@contextmanager
def _setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
