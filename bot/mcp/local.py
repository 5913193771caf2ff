"""MCP on standard input and output. Calls are answered in this process, with the operator's own credentials."""

import asyncio
import logging
import secrets
import threading
import uuid
from collections import deque
from collections.abc import AsyncGenerator

from cachetools import LRUCache
from mcp.server.stdio import stdio_server
from redis import RedisError

from agent.core.answer import Answer
from agent.core.calls import Arguments, Ask, Masking, Served
from agent.core.errors import AskrowError, Cancelled
from agent.core.journal import NoJournal
from agent.core.question import Question, Turn
from agent.masking.placeholders import keyed_in
from agent.service.agent import Agent
from bot.mcp.server import Context, mcp_server
from bot.settings.settings import Settings
from workers.callers import Caller
from workers.chat import Place
from workers.redis.errors import explain
from workers.store.audit import AuditTrail, Entry, action_of
from workers.store.results import Result, Standing
from workers.store.threads import KEPT_TURNS, as_shown

_PLACEHOLDERS = 200_000
_THREADS = 200
_POLL_SECONDS = 1
_NOT_AUDITED = "This call could not be written to the audit trail, because Redis is down."

log = logging.getLogger(__name__)


class _Progress(NoJournal):
    latest = ""

    def show(self, progress: str) -> None:
        self.latest = progress


class Local:
    """Threads and placeholders last as long as the process."""

    def __init__(self, agent: Agent, caller: Caller, audit: AuditTrail | None) -> None:
        self._agent = agent
        self._caller = caller
        self._audit = audit
        self._secret = secrets.token_hex()
        self._placeholders = LRUCache[str, str](_PLACEHOLDERS)
        self._threads = LRUCache[str, deque[Turn]](_THREADS)
        self._lock = threading.Lock()

    async def serve(self, settings: Settings) -> None:
        server = mcp_server(settings, self.run)
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    async def run(self, context: Context, arguments: Arguments) -> AsyncGenerator[Standing, None]:
        standing = Standing(uuid.uuid4().hex[:16], self._caller, arguments.call)
        cancelled, progress = threading.Event(), _Progress()
        working = asyncio.ensure_future(asyncio.to_thread(self._call, standing, arguments, cancelled, progress))
        try:
            while not working.done():
                yield standing._replace(progress=progress.latest)
                await asyncio.wait([working], timeout=_POLL_SECONDS)
        finally:
            cancelled.set()
        yield standing._replace(result=working.result())

    def _call(
        self, standing: Standing, arguments: Arguments, cancelled: threading.Event, progress: _Progress
    ) -> Result:
        asker = self._caller.asker
        with self._lock:
            turns = deque[Turn](maxlen=KEPT_TURNS)
            if isinstance(arguments, Ask):
                turns = self._threads.setdefault(standing.thread, turns)
            used = keyed_in(arguments.model_dump_json())
            known = {each: self._placeholders[each] for each in used if each in self._placeholders}
            question = Question(text=arguments.wording, asker=asker, history=tuple(turns))
        masking = Masking(secret=self._secret, known=known) if self._caller.masked else None
        outcome = ""
        try:
            served = self._agent.serve(arguments, question, masking, cancelled, progress)
        except Exception as error:
            outcome = "cancelled" if isinstance(error, Cancelled) else "failed"
            if not isinstance(error, AskrowError):
                log.exception("crashed")
            text = str(error) if isinstance(error, AskrowError) else "Something went wrong in Askrow. Its log has more."
            served = Served(answer=Answer.saying("failed", text), shown=Answer.saying("failed", text))
        with self._lock:
            self._placeholders.update(served.placeholders)
            turns.extend([] if outcome else [as_shown(Turn(asker=asker, text=question.text, answer=served.answer))])
        is_recorded = self._record(standing, question, served.answer, outcome or served.answer.status)
        shown = served.shown if is_recorded else served.shown.noting(_NOT_AUDITED)
        return Result(caller=self._caller, call=standing.call, answer=shown, found=served.found)

    def _record(self, standing: Standing, question: Question, answer: Answer, outcome: str) -> bool:
        if self._audit is None:
            return True
        place = Place(platform="mcp", workspace="", channel=self._caller.credential, thread=standing.thread)
        told = {"question": question.text, "note": "" if outcome == "answered" else answer.text}
        entry = Entry.of(
            standing.id,
            place,
            question.asker,
            answer,
            spent=True,
            action=action_of(standing.call),
            outcome=outcome,
            **told,
        )
        try:
            self._audit.add(entry)
        except RedisError as error:
            log.warning("redis_warning", extra={"reason": explain(error)})
            return False
        return True
