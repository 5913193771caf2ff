"""`askrow ask`."""

import json
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import click

from agent.answer import Answer
from agent.errors import AskrowError, Unavailable
from agent.question import MAX_QUESTION_CHARACTERS, SHOWN_ROWS, Asker, Question, Turn, too_long
from bot.cli.answers import finish
from bot.cli.options import json_option, with_asker, with_settings
from bot.cli.taught import taught_in_chat
from bot.cli.terminal import err, inert, progress
from bot.local.model import chosen_model
from bot.settings.settings import Settings


@click.command("ask")
@click.argument("question")
@click.option("--thread", metavar="ID", help="Continue the conversation of this name, which is kept in Redis.")
@click.option("--show-prompt", is_flag=True, help="Print exactly what was sent to the model, on standard error.")
@with_settings
@with_asker
@json_option
def command(
    question: str, thread: str | None, show_prompt: bool, settings: Settings, asker: Asker, as_json: bool
) -> None:
    """Answer one question in the terminal."""
    if len(question) > MAX_QUESTION_CHARACTERS:
        finish(too_long(question), as_json)
    asked = Question(text=question, asker=asker)
    try:
        answer = (
            _answer(asked, settings, show_prompt)
            if thread is None
            else _in_thread(asked, thread, settings, show_prompt)
        )
    except AskrowError as error:
        answer = Answer.saying("failed", str(error))
    finish(answer, as_json)


def _in_thread(question: Question, thread: str, settings: Settings, show_prompt: bool) -> Answer:
    from workers.connection import connect, reaching_redis
    from workers.threads import Threads

    threads, key = Threads(connect(settings.redis), settings.workers), f"terminal:{thread}"
    with reaching_redis():
        answer = _answer(question.model_copy(update={"history": threads.history(key)}), settings, show_prompt)
        threads.append(key, Turn(asker=question.asker, text=question.text, answer=answer.head(SHOWN_ROWS)))
    return answer


def _answer(question: Question, settings: Settings, show_prompt: bool) -> Answer:
    from agent.agent import Agent
    from agent.inquiry import Inquiry

    with progress() as report:
        # A wrong database should be reported before a model is downloaded for it.
        with closing(Agent(settings)) as agent:
            agent.validate()
            with suppress(Unavailable):
                agent.names.ensure(report)
        with (
            chosen_model(settings, report) as chosen,
            closing(Agent(chosen, taught=lambda: taught_in_chat(settings))) as agent,
        ):
            report("Answering", 0, 0)
            inquiry = Inquiry(question, agent)
            answer = agent.answer_inquiry(inquiry)
    if show_prompt:
        for request in inquiry.gate.sent:
            err.print(inert("\n".join(_lines_of(request))))
    return answer


def _lines_of(request: dict[str, Any]) -> Iterator[str]:
    yield f"=== {request['step']}, sent to {request['model']} ==="
    for tool in request.get("tools", ()):
        yield from ("--- tool ---", json.dumps(tool, ensure_ascii=False))
    for message in request.get("messages", ()):
        yield from (f"--- {message['role']} ---", str(message["content"]))
        yield from (json.dumps(call, ensure_ascii=False) for call in message.get("tool_calls", ()))
    yield from request.get("texts", ())
