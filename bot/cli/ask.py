"""`askrow ask`."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from agent.core.answer import Answer
from agent.core.errors import AskrowError, Unavailable
from agent.core.journal import NoJournal
from agent.core.progress import Progress
from agent.core.question import MAX_QUESTION_CHARACTERS, Asker, Question, Turn, too_long
from bot.cli.answers import failure, failure_json, print_answer
from bot.cli.inputs import with_inputs
from bot.cli.options import json_option, with_asker, with_settings
from bot.cli.taught import taught_in_chat
from bot.cli.terminal import err, inert, progress
from bot.demo.local.model import chosen_model, is_local
from bot.settings.settings import Settings
from bot.setup.records import readable_records
from bot.setup.rule_store import shared_rules

if TYPE_CHECKING:
    from agent.service.agent import Agent


@click.command("ask")
@click.option("--thread", metavar="ID", help="Continue the conversation of this name, which is kept in Redis.")
@click.option("--show-prompt", is_flag=True, help="Print exactly what was sent to the model, on standard error.")
@with_inputs("question", failure_json)
@with_settings
@with_asker
@json_option
def command(
    texts: Iterator[str], thread: str | None, show_prompt: bool, settings: Settings, asker: Asker, as_json: bool
) -> None:
    """Answer one question in the terminal. With `-`, read one question a line."""
    succeeded = True
    with ExitStack() as stack:
        answerer = _Answerer(settings, stack, show_prompt)
        for text in texts:
            question = Question(text=text, asker=asker)
            try:
                with readable_records():
                    if len(text) > MAX_QUESTION_CHARACTERS:
                        answer = too_long(text)
                    else:
                        answer = answerer.answer(question) if thread is None else answerer.in_thread(question, thread)
            except AskrowError as error:
                answer = failure(error)
            succeeded &= print_answer(answer, as_json)
    sys.exit(0 if succeeded else 1)


class _Answerer:
    """Sets a model up, which can mean a download, only once the database works and a question needs one."""

    def __init__(self, settings: Settings, stack: ExitStack, show_prompt: bool) -> None:
        self._settings = settings
        self._stack = stack
        self._show_prompt = show_prompt
        self._agent: Agent | None = None

    def in_thread(self, question: Question, thread: str) -> Answer:
        from workers.redis.connection import connect, reaching_redis
        from workers.store.threads import Threads

        with reaching_redis(), connect(self._settings.redis) as client:
            threads, key = Threads(client, self._settings.workers), f"terminal:{thread}"
            answer = self.answer(question.model_copy(update={"history": threads.history(key)}))
            threads.append(key, Turn(asker=question.asker, text=question.text, answer=answer))
        return answer

    def answer(self, question: Question) -> Answer:
        # Imported late, so that a mistake in the settings is reported at once.
        from agent.flows.context import RunContext
        from agent.service.agent import Agent

        with progress() as report:
            if self._agent is None:
                rules = shared_rules(self._settings)
                taught = partial(taught_in_chat, self._settings)
                with closing(Agent(self._settings, taught=taught, rules=rules)) as agent:
                    agent.validate()
                    with suppress(Unavailable):
                        agent.names.ensure(report)
                    if not question.text.strip():
                        return agent.answer(question)
                    if is_local(self._settings) and (answer := agent.answer_without_a_model(question)):
                        return answer
                chosen = self._stack.enter_context(chosen_model(self._settings, report))
                agent = Agent(chosen, taught=taught, rules=rules)
                self._agent = self._stack.enter_context(closing(agent))
            report("Answering", 0, 0)
            ctx = RunContext(question, self._agent, journal=_Shown(report))
            answer = self._agent.answer_in(ctx)
        if self._show_prompt:
            for request in ctx.gate.sent:
                err.print(inert("\n".join(_lines_of(request))))
        return answer


class _Shown(NoJournal):
    def __init__(self, report: Progress) -> None:
        self._report = report

    def show(self, progress: str) -> None:
        self._report(inert(progress.splitlines()[0]), 0, 0)

    def show_wait(self, seconds: float) -> None:
        self._report(f"Waiting {seconds:.0f} s for the model's rate limit", 0, 0)


def _lines_of(request: dict[str, Any]) -> Iterator[str]:
    yield f"=== {request['step']}, sent to {request['model']} ==="
    for tool in request.get("tools", ()):
        yield from ("--- tool ---", json.dumps(tool, ensure_ascii=False))
    for message in request.get("messages", ()):
        yield from (f"--- {message['role']} ---", str(message["content"]))
        yield from (json.dumps(call, ensure_ascii=False) for call in message.get("tool_calls", ()))
    if "schema" in request:
        yield from ("--- schema ---", json.dumps(request["schema"], ensure_ascii=False))
    yield from request.get("texts", ())
