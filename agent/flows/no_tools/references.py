"""Putting a name in the place of "her" or "the second one", for models too small to do that themselves."""

import re

from agent.core.table import ResultTable
from agent.database.checked import CheckedQuery
from agent.flows.conversation.earlier import Earlier
from agent.flows.no_tools.guesses import ORDINALS
from agent.flows.resources import Resources
from agent.text.inflection import singular
from agent.text.words import words

_PLACE = re.compile(rf"(?i)\bthe ({'|'.join(ORDINALS)}|last) (?:one|row|person(?! (?:who|that|to|we|ever|\w+ed)\b))\b")
_PRONOUN = re.compile(r"(?i)\b(?:(?P<owner>his|their)|(?P<her>her)|he|she|him)\b")
_OWNED = re.compile(r"(?i) (?!(?:in|at|on|to|and|or|for|since|as|now)\b)\w")


def resolved(text: str, last: Earlier, resources: Resources) -> str | None:
    """The question with the name that it refers to, or None if it refers to none that is known."""
    if len(last.results) != 1:
        return None
    query, part = last.results[0]
    people = _row_names(query, part.table, resources) if part.table else []
    if place := _PLACE.search(text):
        position = -1 if place[1].lower() == "last" else ORDINALS.index(place[1].lower())
        name = people[position] if people and position < len(people) else ""
        return text[: place.start()] + name + text[place.end() :] if name else None
    pronoun = _PRONOUN.search(text)
    if not pronoun or len(people) > 1:
        return None
    name = people[0] if people else " ".join(part.subjects) if len(part.subjects) == 1 else ""
    if not name:
        return None
    before, after = text[: pronoun.start()], text[pronoun.end() :]
    if pronoun[0].lower() == "their" and any(singular(word) != word for word in words(before) if len(word) > 4):
        return None  # "Customers and their orders" refers to nothing earlier.
    if not pronoun["owner"] and not (pronoun["her"] and _OWNED.match(after)):
        return before + name + after
    if re.fullmatch(r"(?i)\W*(?:and|what about|how about)?\W*", before):
        return f"What is the {after.strip(' ?.!')} of {name}?"
    return f"{before}{name}'s{after}"


def _row_names(query: CheckedQuery, table: ResultTable, resources: Resources) -> list[str]:
    """The name in each row: the first result columns that together show one table's name for its rows."""
    if len(query.lineage) != len(table.headings):
        return []
    for source in query.tables:
        wanted = set(resources.row_name(source))
        showing = {
            position: shown
            for position, lineage in enumerate(query.lineage)
            if lineage and (shown := {column.name for column in lineage if column.table == source}) and shown <= wanted
        }
        positions: list[int] = []
        for position, shown in showing.items():
            if shown & wanted:
                positions.append(position)
                wanted -= shown
        if positions and not wanted:
            return [" ".join(str(row[position]) for position in positions if row[position]) for row in table.rows]
    return []
