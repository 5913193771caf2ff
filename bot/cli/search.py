"""`askrow search`."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, TypeAlias

import click

from agent.core.errors import Refused, SetupError
from agent.core.question import MAX_QUESTION_CHARACTERS, Asker, too_long
from agent.database.rights import Rights
from agent.flows.products.hits import Hit, find_hits
from agent.flows.resources import Resources
from agent.products.filters import Filter
from agent.text.formats import plain
from bot.cli.inputs import for_each, with_inputs, with_no
from bot.cli.options import json_option, with_asker, with_settings
from bot.cli.terminal import err, inert, out, print_json, progress
from bot.settings.settings import Settings
from bot.setup.rule_store import shared_rules

_Hit: TypeAlias = tuple[dict[str, Any], dict[str, str]]
"""Its JSON, and the cells to print under its text."""
_Search: TypeAlias = Callable[[str], list[_Hit]]
_HITS = 10
_SHOWN_CHARACTERS = 300
_failed = with_no("hits")


@click.command("search")
@click.argument("source")
@click.option("--where", multiple=True, metavar="FILTER", help="For a catalogue, such as 'price<100'. May be repeated.")
@with_inputs("text", _failed)
@with_settings
@with_asker
@json_option
def command(
    source: str, texts: Iterator[str], where: tuple[str, ...], settings: Settings, asker: Asker, as_json: bool
) -> None:
    """Search the document set or catalogue named SOURCE for TEXT, with no model. With `-`, read one text a line."""
    if source not in settings.documents and source not in settings.catalogues:
        known = ", ".join((*settings.documents, *settings.catalogues))
        cure = (
            f"Choose from: {known}." if known else f"Add [documents.{source}] or [catalogues.{source}] to askrow.toml."
        )
        raise SetupError(f"There is no document set or catalogue named {source}. {cure}")
    with closing(Resources(settings, rules=shared_rules(settings))) as resources:
        search = (_documents if source in settings.documents else _catalogue)(
            resources, source, where, resources.rights(asker)
        )

        def look_up(line: str) -> None:
            if len(line) > MAX_QUESTION_CHARACTERS:
                raise Refused(too_long(line).text)
            hits = search(line)
            if as_json:
                print_json({"hits": [hit for hit, _ in hits]})
            else:
                _show(hits)

        for_each(texts, look_up, _failed if as_json else None)


def _documents(resources: Resources, name: str, where: tuple[str, ...], rights: Rights) -> _Search:
    if where:
        raise click.UsageError(f"--where is for catalogues, and {name} is a document set.")
    documents = resources.documents
    documents.validate([name])
    documents.require([name], rights)
    with progress() as report:
        problems = documents.ensure(name, report)
    for problem in problems:
        err.print(inert(f"Warning: {problem}"))
    return lambda text: [
        ({**found.source.model_dump(), "text": found.body, "score": round(found.score, 4), "row": {}}, {})
        for found in documents.search([name], text, rights, resources.new_gate().embedder, _HITS)
    ]


def _catalogue(resources: Resources, name: str, where: tuple[str, ...], rights: Rights) -> _Search:
    catalogues = resources.catalogues
    catalogues.validate()
    for written in where:
        Filter.parse(written)  # A slip should not wait for the index to be built.
    with progress() as report:
        catalogues.ensure(catalogues.product_table(name, rights), resources.new_gate().embedder, report)

    def search(text: str) -> list[_Hit]:
        hits, notes = find_hits(resources, name, text, where, rights, resources.new_gate().embedder, _HITS)
        for note in notes:
            err.print(inert(note))
        return [(_as_json(hit), hit.details) for hit in hits]

    return search


def _as_json(hit: Hit) -> dict[str, Any]:
    row = {column: plain(cell) for column, cell in hit.row.items()}
    return {"source": hit.source, "text": hit.text, "score": round(hit.score, 4), "row": row}


def _show(hits: list[_Hit]) -> None:
    if not hits:
        out.print("Nothing matches.")
    for hit, details in hits:
        place = " · ".join(filter(None, (hit["source"], hit.get("location"))))
        values = (f"{name}: {value}" for name, value in details.items())
        out.print(inert(f"{hit['score']:.2f}  {place}"), style="bold")
        text = hit["text"].replace("\n", " · " if hit["row"] else " ")
        for line in filter(None, (text, ", ".join(values))):
            out.print(inert(line[:_SHOWN_CHARACTERS] + "…" * (len(line) > _SHOWN_CHARACTERS)))
        out.print()
