"""The plain label of a result for which nobody wrote a sentence that fits. Code reads no meaning into it."""

import re
from datetime import date

from agent.answers.shapes import with_full_names
from agent.answers.typed_figures import days_in
from agent.core.evidence import Evidence
from agent.core.table import Cell
from agent.text.formats import phrase, show
from agent.text.inflection import counted
from agent.text.lists import listed

_MAX_COLUMNS = 4
_MAX_VALUE_LENGTH = 80


def plain_label(evidence: Evidence) -> tuple[str, bool]:
    """And whether it tells the whole result."""
    if evidence.summary:
        return evidence.summary, False
    if evidence.is_empty:
        return "The query found no value." if evidence.table.rows else "The query found no rows.", True
    if evidence.draft.themes:
        return "These are the themes of the texts.", False
    table = with_full_names(evidence.table)
    names = list(map(_name, table.names, table.rows[0]))
    values = list(map(show, table.rows[0], table.headings))
    short = len(names) <= _MAX_COLUMNS and all(len(value) <= _MAX_VALUE_LENGTH for value in values)
    if len(table.rows) == 1 and not table.truncated and short:
        text = "; ".join(f"{name}: {value.strip()}" for name, value in zip(names, values, strict=True))
        return f"{text[0].upper()}{text[1:].removesuffix('.')}.", True
    if evidence.draft.measures:
        return evidence.draft.measures, False
    rows = f"{'The first ' * table.truncated}{counted(len(table.rows), 'row')}"
    return (f"{rows} of {listed(list(dict.fromkeys(names)))}." if len(names) <= _MAX_COLUMNS else f"{rows}."), False


def _name(column: str, cell: Cell) -> str:
    name = phrase(column)
    if isinstance(cell, date) or (isinstance(cell, str) and days_in([cell[:10]])):
        name = re.sub("^highest ", "latest ", re.sub("^lowest ", "earliest ", name))
    return name if re.fullmatch(r"[\w ]+", name) else "result"
