"""Which question this thread is working on, for the logs."""

from contextvars import ContextVar

question_id: ContextVar[str] = ContextVar("question_id", default="")
