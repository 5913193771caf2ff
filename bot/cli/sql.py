"""`askrow sql`."""

import sys
from collections.abc import Iterator
from contextlib import closing

import click

from agent.core.answer import Draft
from agent.core.question import Asker, Question
from bot.cli.answers import failure_json, print_answer
from bot.cli.inputs import with_inputs
from bot.cli.options import json_option, with_asker, with_settings
from bot.settings.settings import Settings
from bot.setup.rule_store import shared_rules


@click.command("sql", context_settings={"ignore_unknown_options": True})
@with_inputs("query", failure_json, whole=True)
@with_settings
@with_asker
@json_option
def command(texts: Iterator[str], settings: Settings, asker: Asker, as_json: bool) -> None:
    """Run your own SQL through the same guard and rights as a model's, with no name repair.

    With `-`, read one query from standard input.
    """
    from agent.service.agent import Agent

    query = next(texts)
    with closing(Agent(settings, rules=shared_rules(settings))) as agent:
        agent.validate()
        answer = agent.answer(Question(text=query, asker=asker, drafts=(Draft(sql=query),)))
    sys.exit(0 if print_answer(answer, as_json, echo_sql=False) else 1)
