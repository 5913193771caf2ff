"""Puts a case through the whole of `ask`, with a model that replies with the reference query."""

from collections import Counter
from contextlib import ExitStack, closing
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from pydantic import BaseModel

from agent.config.settings import AgentSettings
from agent.core.question import Question
from agent.service.agent import Agent
from benchmarks.differential.suites import Case, Rows
from tests.support.scripted_model import ScriptedModel


class Outcome(BaseModel):
    name: str
    result: Literal["same", "differs", "none", "invalid"]
    """`none` is a reply without a result. `invalid` is a reference that its own database rejects."""
    text: str = ""
    sql: str = ""
    """As it ran."""
    notes: tuple[str, ...] = ()
    respelled: bool = False
    """The reply shows a repaired name."""
    calls: int = 0


class Asker:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._model = stack.enter_context(ScriptedModel())
        self._agents: dict[str, Agent] = {}
        self.environment: dict[str, str] = self._model.env

    def ask(self, case: Case) -> Outcome:
        try:
            expected = case.run(case.sql)
        except Exception as error:  # Drivers share no base class.
            return Outcome(name=case.name, result="invalid", text=str(error))
        self._model.respond = lambda request: f"```sql\n{case.sql}\n```"
        reply = self._agent(case.url).answer(Question(text=case.question))
        part = reply.parts[0]
        if part.table is None or part.query is None:
            return Outcome(name=case.name, result="none", text=part.text, calls=len(reply.calls))
        return Outcome(
            name=case.name,
            result="same" if _bag(list(part.table.rows)) == _bag(expected) else "differs",
            sql=part.query.sql,
            notes=part.notes,
            respelled=bool(part.repairs),
            calls=len(reply.calls),
        )

    def _agent(self, url: str) -> Agent:
        if url not in self._agents:
            settings = {
                "home": Path(self._stack.enter_context(TemporaryDirectory())),
                "embeddings": "none",
                "budget": {"seconds": 600},
                "databases": {"db": {"url": url, "max_rows": 100_000, "timeout_seconds": 300}},
                "models": {"scripted": {"model": "openai:scripted", "tools": True}},
            }
            self._agents[url] = self._stack.enter_context(closing(Agent(AgentSettings.model_validate(settings))))
        return self._agents[url]


def _bag(rows: Rows) -> Counter[tuple[str, ...]]:
    """A parallel sum of floats differs in its last digits from run to run."""

    def cell(value: Any) -> str:
        return (
            f"{value:.10g}"
            if isinstance(value, float)
            else str(value.normalize() if isinstance(value, Decimal) else value)
        )

    return Counter(tuple(map(cell, row)) for row in rows)
