"""Askrow's side. This is the package's one way into the product."""

import threading
from collections.abc import Sequence
from pathlib import Path

from agent.config.databases import DatabaseSettings
from agent.config.models import ModelSettings
from agent.config.settings import AgentSettings
from agent.core.answer import Answer
from agent.core.errors import AskrowError, BadQuery, Refused, SetupError, Unavailable
from agent.core.question import SHOWN_ROWS, Asker, Audience, Question, Turn
from agent.database.databases import Databases
from agent.database.rights import UNRESTRICTED
from agent.evaluation.references import reference_for
from agent.evaluation.scoring import Reference, difference
from agent.llm.embeddings import Embedder, open_embedder
from agent.service.agent import Agent
from benchmarks.replies.results import Reply
from bot.presentation.layout import pages
from bot.settings.loading import load_settings
from workers import chat

__all__ = ["Askrow", "AskrowError", "ModelSettings", "Reference", "References", "SetupError", "Thread", "Unavailable"]

_COLUMNS = 20


class Askrow:
    """Opens one agent for each database or settings file. Any number of threads may then ask it."""

    def __init__(self, model: ModelSettings, seconds: float, home: Path) -> None:
        self._model, self._seconds, self._home = model, seconds, home
        self._agents: dict[Path, Agent] = {}
        self._lock = threading.Lock()

    def on_sqlite(self, path: Path, free_text: Sequence[str] = ()) -> Agent:
        """It knows this database alone, and has been taught nothing."""
        with self._lock:
            if path not in self._agents:
                own = load_settings()
                databases = {path.stem: _sqlite(path).model_copy(update={"free_text": tuple(free_text)})}
                kept = {"embeddings": own.embeddings, "privacy": own.privacy, "budget": own.budget}
                self._open(path, AgentSettings(databases=databases, **kept))
            return self._agents[path]

    def on_config(self, path: Path, database: str | None) -> Agent:
        with self._lock:
            if path not in self._agents:
                self._open(path, load_settings(path, database))
            return self._agents[path]

    def embedder(self) -> Embedder:
        if embedder := open_embedder(load_settings().embeddings, self._home):
            return embedder
        raise SetupError("LangChain's name tool needs an embedding model. Install askrow[embeddings].")

    def close(self) -> None:
        for agent in self._agents.values():
            agent.close()

    def _open(self, path: Path, settings: AgentSettings) -> None:
        budget = settings.budget.model_copy(update={"seconds": self._seconds})
        changes = {"home": self._home / path.stem, "model": "", "models": {"model": self._model}, "budget": budget}
        agent = Agent(settings.model_copy(update=changes))
        agent.validate()
        agent.names.ensure()
        self._agents[path] = agent


class Thread:
    """One conversation, in a channel or in a direct message."""

    def __init__(self, agent: Agent, in_channel: bool = False, zone: str = "UTC") -> None:
        self._agent, self._zone = agent, zone
        self._audience = Audience(channel="general" if in_channel else "")
        self._history: tuple[Turn, ...] = ()

    def say(self, text: str, user: str = "", addressed: bool = True, reference: Reference | None = None) -> Reply:
        asker = Asker.known_as(user, self._zone)
        question = Question(
            text=text, asker=asker, audience=self._audience, history=self._history, overheard=not addressed
        )
        answer = self._agent.answer(question)
        # An outage or a rejected key says nothing about the replies.
        if answer.retryable or (answer.status == "failed" and not answer.calls):
            raise Unavailable(answer.text)
        if answer.silent:
            return Reply(shown="", status="silent", model_calls=len(answer.calls), input_tokens=answer.input_tokens)
        self._history += (Turn(asker=asker, text=text, answer=answer.head(SHOWN_ROWS)),)
        return Reply(
            shown=_shown(answer),
            status=answer.status,
            sql="; ".join(query.sql for query in answer.queries),
            mismatch=_mismatch(answer, reference) if reference else "",
            model_calls=len(answer.calls),
            input_tokens=answer.input_tokens,
        )

    def rows_of(self, sql: str) -> Sequence[Sequence[object]]:
        query = self._agent.databases.check(sql, UNRESTRICTED, {}, "")
        return reference_for(query, self._agent.databases[query.database]).rows


def _shown(answer: Answer) -> str:
    """The message as Slack and Teams lay it out, in plain text."""
    labels = (*(choice.label for choice in answer.choices), *answer.next_questions)
    choices = tuple(chat.Button(label=label, action="choice") for label in labels)
    lines = ["(Only the asker can see this.)"] if answer.private else []
    lines.append(next(pages(chat.Reply(answer=answer, choices=choices), _COLUMNS)).as_text())
    for part in answer.parts:
        if part.chart:
            lines.append(f"(A {part.chart.kind} chart is attached, titled “{part.chart.title}”.)")
        if part.table and len(part.table.rows) > SHOWN_ROWS and not answer.evidence:
            lines.append("(A CSV file of the rows is attached.)")
    for lesson in answer.lessons:
        query = f" With it goes this reply's SQL, as the answer to: {lesson.question}" if lesson.corrects else ""
        lines.append(f"(Proposed to curators as a {'term' if lesson.term else 'rule'}: {lesson.sentence}{query})")
    return "\n".join(lines)


def _mismatch(answer: Answer, reference: Reference) -> str:
    differences = [difference(reference, part.table.rows) for part in answer.parts if part.table]
    if not differences:
        return "no query"
    return differences[0] if all(differences) else ""


def _sqlite(path: Path) -> DatabaseSettings:
    return DatabaseSettings.model_validate({"url": f"sqlite:///{path}"})


class References:
    """Runs reference SQL as `askrow eval` does."""

    def __init__(self) -> None:
        self._open: dict[Path, Databases] = {}

    def run(self, path: Path, sql: str) -> Reference | None:
        """None if the SQL is not valid."""
        if path not in self._open:
            self._open[path] = Databases({path.stem: _sqlite(path)}, {})
        database = self._open[path][path.stem]
        try:
            return reference_for(database.check(sql, UNRESTRICTED), database)
        except (BadQuery, Refused):
            return None

    def close(self) -> None:
        for databases in self._open.values():
            databases.close()
