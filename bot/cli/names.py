"""`askrow names`."""

from collections.abc import Iterator
from contextlib import closing

import click

from agent.core.answer import NameMatch
from agent.core.errors import Refused, Unavailable
from agent.core.question import Asker
from agent.database.databases import Databases
from agent.database.rights import Rights, rights_of
from agent.entities.names import Names
from agent.entities.question_words import MAX_WORDS
from agent.flows.no_tools.names import is_meant_exactly
from agent.llm.embeddings import Embedder, open_embedder
from agent.pii.personal import PersonalColumns
from agent.search.opening import open_index
from agent.text.keys import twin
from bot.cli.inputs import for_each, with_inputs, with_no
from bot.cli.options import json_option, require_database, with_asker, with_settings
from bot.cli.terminal import out, print_json, print_table, progress
from bot.settings.settings import Settings
from bot.setup.rule_store import shared_rules

_failed = with_no("names")


@click.command("names")
@with_inputs("text", _failed)
@with_settings
@with_asker
@json_option
def command(texts: Iterator[str], settings: Settings, asker: Asker, as_json: bool) -> None:
    """Find the stored values that TEXT mentions, with no model. With `-`, read one text a line."""
    require_database(settings)
    # Not through the agent, which takes longer to import than this command takes to run.
    databases = Databases.of(settings, shared_rules(settings))
    with closing(databases), closing(open_index(settings.home, settings.weaviate)) as index:
        databases.validate()
        names = Names(databases, index, PersonalColumns(databases, settings.catalogues), settings.names, settings.home)
        rights, embedder = rights_of(asker, settings.roles), open_embedder(settings.embeddings, settings.home)
        with progress() as report:
            names.ensure(report)

        def look_up(line: str) -> None:
            matches = _matches(names, line, rights, embedder)
            if as_json:
                print_json({"names": [match.model_dump(mode="json") for match in matches]})
            elif matches:
                print_table(("Typed", "Stored", "Where", "Score", "Sure"), map(_row, matches))
            else:
                out.print("No stored value is mentioned.")

        for_each(texts, look_up, _failed if as_json else None)


def _matches(names: Names, text: str, rights: Rights, embedder: Embedder | None) -> list[NameMatch]:
    if len(text.split()) > MAX_WORDS:
        raise Refused(f"A text may have up to {MAX_WORDS} words. Split it into lines and pass `-`.")
    linking = names.link(text, rights, embedder)
    if linking.notes:
        raise Unavailable(" ".join(linking.notes))
    found = [candidate.match(mention.text) for mention in linking.mentions for candidate in mention.candidates]
    if names.is_one_name(text, rights) and sum(mention.candidates[0].sure for mention in linking.mentions) < 2:
        whole = [one.match(text.strip()) for one in names.search(text, rights, embedder)]
        if whole and (whole[0].sure or not any(match.sure for match in found)):
            found = whole
    return sorted((_as_asked(match, text) for match in found), key=lambda match: -match.score)


def _as_asked(match: NameMatch, text: str) -> NameMatch:
    """A name whose spelling the text insists on, or whose existence it asks about, is not repaired."""
    is_respelled = not set(twin(match.mention).split()) <= set(twin(match.value).split())
    return match.model_copy(update={"sure": False}) if is_respelled and is_meant_exactly(match.mention, text) else match


def _row(match: NameMatch) -> tuple[str, ...]:
    place = f"{match.table}.{' + '.join(match.columns)}"
    return match.mention, match.value, place, f"{match.score:.2f}", "yes" if match.sure else "no"
