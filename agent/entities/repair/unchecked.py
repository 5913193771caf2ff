"""Tells the reader where a result may be empty only because a name that could not be looked up is misspelled."""

from sqlglot import exp

from agent.core.table import ResultTable
from agent.database.checked import CheckedQuery
from agent.database.database import Database
from agent.entities.literals.filters import filters
from agent.sql.nodes import compared_with
from agent.text.formats import phrase
from agent.text.lists import listed


def unchecked_names(query: CheckedQuery, table: ResultTable, database: Database) -> tuple[str, ...]:
    """For text that is compared with an array's element, a wildcard table's column or the column of a pivot."""
    if not any(all(row[at] in (None, 0) for row in table.rows) for at in range(len(table.headings))):
        return ()
    texts = [
        (text, column)
        for text in query.find_all(exp.Literal, exp.National, exp.RawString)
        if any(map(str.isalpha, text.name)) and not text.is_number
        for column in compared_with(text)
        if not query.source(column) and query.sources(column)
    ]
    checked = [one for found in filters(query, database) for one in found.comparisons] if texts else []
    columns = [
        column.name
        for text, column in texts
        if not any(one.start <= text.meta.get("end", -1) < one.end for one in checked)
    ]
    columns += (one.name for value, lineage in query.headings if not value.is_number for one in lineage or ())
    places = listed(list(dict.fromkeys(map(phrase, columns)))) if columns else ""
    note = f"Names in {places} were not checked against the stored ones. One that is misspelled matches nothing."
    return (note,) if places else ()
