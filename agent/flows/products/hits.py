"""A search with no model and no chat: its filters are given, and its rows come back whole."""

from collections.abc import Sequence
from typing import NamedTuple

from agent.answers.headings import with_headings
from agent.core.table import Cell
from agent.database.rights import Rights
from agent.flows.resources import Resources
from agent.llm.embeddings import Embedder
from agent.products.filters import Filter, unfiltered_words
from agent.products.ranking import as_text
from agent.products.relaxing import what_to_relax
from agent.products.subjects import subject_of
from agent.products.wording import guessed_kind
from agent.text.formats import show


class Hit(NamedTuple):
    source: str
    text: str
    score: float
    row: dict[str, Cell]
    details: dict[str, str]
    """The cells that are not in `text`, as an answer would show them."""


def find_hits(
    resources: Resources,
    name: str,
    text: str,
    where: Sequence[str],
    rights: Rights,
    embedder: Embedder | None,
    limit: int,
) -> tuple[list[Hit], list[str]]:
    """The hits, best first, and what their reader must know. `where` holds filters such as `price<100`."""
    catalogues, currency = resources.catalogues, resources.settings.answers.currency
    products = catalogues.product_table(name, rights)
    conditions = catalogues.conditions(products, [Filter.parse(each) for each in where], text, embedder)
    found = catalogues.find(products, text, conditions, embedder, limit)
    notes = [f"Read “{one.mention}” as “{one.value}”." for each in conditions for one in each.repairs]
    notes += (*(note for each in conditions for note in each.notes), *found.notes)
    if conditions and not found.scores:
        words = unfiltered_words(text, conditions)
        subject = subject_of(products, catalogues.profile(products), guessed_kind(text), words)
        notes.append(what_to_relax(products, conditions, subject, currency))
    sql = products.select_keyed(products.table.columns, [each.sql for each in conditions], [*found.scores])
    database = products.database
    query, table = database.run_or_check_again(database.check(sql, rights), rows=None, seconds=None, cancelled=None)
    table = with_headings(table, query, database, resources.personal, {}, currency)
    searched, hits = [column.name for column in products.text], []
    for cells in table.rows:
        row = dict(zip(table.names, cells, strict=True))
        details = {each.name: show(row[each.name], each) for each in table.headings if each.name not in searched}
        score = found.scores.get(str(row[products.key.name]), 0)
        hits.append(Hit(products.table.id.label, as_text([row[each] for each in searched]), score, row, details))
    return hits, list(filter(None, notes))
