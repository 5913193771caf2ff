"""`askrow names`."""

from contextlib import closing

import click

from agent.answer import NameMatch
from agent.database.rights import Rights
from agent.errors import Unavailable
from agent.names.wording import MOST_WORDS
from agent.question import Asker
from agent.resources import Resources
from bot.cli.options import input_lines, json_option, with_asker, with_settings
from bot.cli.terminal import out, print_json, print_table, progress
from bot.settings.settings import Settings


@click.command("names")
@click.argument("text")
@with_settings
@with_asker
@json_option
def command(text: str, settings: Settings, asker: Asker, as_json: bool) -> None:
    """Find the stored values that TEXT mentions, with no model. With `-`, read one text a line."""
    with closing(Resources(settings)) as resources:
        resources.validate()
        rights = resources.rights(asker)
        with progress() as report:
            resources.names.ensure(report)
        for line in input_lines(text):
            matches = _matches(resources, line, rights)
            if as_json:
                print_json({"names": [match.model_dump(mode="json") for match in matches]})
            elif matches:
                print_table(("Typed", "Stored", "Where", "Score", "Sure"), map(_row, matches))
            else:
                out.print("No stored value is mentioned.")


def _matches(resources: Resources, text: str, rights: Rights) -> list[NameMatch]:
    if len(text.split()) > MOST_WORDS:
        raise click.UsageError(f"A text may have up to {MOST_WORDS} words. Split it into lines and pass `-`.")
    linking = resources.names.link(text, rights, resources.embedder)
    if linking.notes:
        raise Unavailable(" ".join(linking.notes))
    found = [candidate.match(mention.text) for mention in linking.mentions for candidate in mention.candidates]
    if not any(match.sure for match in found) and resources.names.is_one_name(text, rights):
        found = [one.match(text.strip()) for one in resources.names.search(text, rights, resources.embedder)] or found
    return sorted(found, key=lambda match: -match.score)


def _row(match: NameMatch) -> tuple[str, ...]:
    place = f"{match.table}.{' + '.join(match.columns)}"
    return match.mention, match.value, place, f"{match.score:.2f}", "yes" if match.sure else "no"
