"""`askrow sql`."""

import sys
from contextlib import closing

import click

from agent.answer import Answer, Draft
from agent.errors import AskrowError
from agent.question import Asker, Question
from agent.text_files import decode_text
from bot.cli.answers import finish
from bot.cli.options import json_option, with_asker, with_settings
from bot.settings.settings import Settings


@click.command("sql", context_settings={"ignore_unknown_options": True})
@click.argument("query")
@with_settings
@with_asker
@json_option
def command(query: str, settings: Settings, asker: Asker, as_json: bool) -> None:
    """Run your own SQL through the same guard and rights as a model's, with no name repair."""
    from agent.agent import Agent

    try:
        if query == "-":
            query = decode_text(sys.stdin.buffer.read(), "Standard input")
        with closing(Agent(settings)) as agent:
            agent.validate()
            answer = agent.answer(Question(text=query, asker=asker, drafts=(Draft(sql=query),)))
    except AskrowError as error:
        answer = Answer.saying("failed", str(error))
    finish(answer, as_json, echo_sql=False)
