"""The sentence that code writes when a model wrote none, or none that fits the result."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from agent.compose.headings import projections
from agent.database.checked import CheckedQuery
from agent.database.schema import TableId
from agent.formats import AGGREGATE_WORDS, phrase, plural, show, singular
from agent.table import ResultTable

_MOST_FACTS = 4
_LONGEST_VALUE = 80
_DATE_WORDS = {"min": "earliest", "max": "latest"}


@dataclass(frozen=True)
class _Fact:
    label: str
    value: str
    aggregate: bool


def caption(
    query: CheckedQuery,
    table: ResultTable,
    subjects: Sequence[str],
    filters: Sequence[str],
    person_columns: Callable[[TableId], tuple[str, ...]],
) -> tuple[str, bool]:
    """A sentence for a result with rows, and whether it tells the whole result."""
    facts = _facts(query, table, person_columns)
    subject = _listed(subjects) if len(subjects) <= 3 else ""
    if len(table.rows) > 1:
        return _many(query, table, facts, subject), False
    if len(facts) > _MOST_FACTS or any(len(fact.value) > _LONGEST_VALUE for fact in facts):
        return (f"Here is the result for {subject}." if subject else "Here is the result."), False
    facts = [fact for fact in facts if fact.value not in subjects] or facts
    if len(facts) == 1:
        return _one(facts[0], subject, filtered=bool(filters)), True
    told = "; ".join(f"{fact.label} {fact.value}" for fact in facts)
    return (f"For {subject}: {told}." if subject else f"{told[0].upper()}{told[1:]}."), True


def _one(fact: _Fact, subject: str, filtered: bool) -> str:
    label = fact.label
    if subject and subject != fact.value:
        # A lone name or title is one that was listed for the subject, not the subject's own.
        belongs = not fact.aggregate and not label.endswith(("name", "title")) and not label.startswith("matching ")
        label += f" {'of' if belongs or label == 'job title' else 'for'} {subject}"
    elif filtered and label.startswith("number of "):
        label = label.replace("number of ", "number of matching ", 1)
    return f"The {label} is {fact.value}{'' if fact.value.endswith('.') else '.'}"


def _many(query: CheckedQuery, table: ResultTable, facts: Sequence[_Fact], subject: str) -> str:
    about = f" for {subject}" if subject else ""
    measures = [fact.label for fact in facts if fact.aggregate]
    groups = [fact.label.removeprefix("matching ") for fact in facts if not fact.aggregate]
    if measures and groups and len(facts) <= _MOST_FACTS:
        return f"Here is the {_listed(measures)} by {_listed(groups)}{about}."
    count = f"the first {len(table.rows):,}" if table.truncated else f"{len(table.rows):,}"
    return f"Here are {count} {'results' if len(query.tables) != 1 else _rows_of(query)}{about}."


def _rows_of(query: CheckedQuery) -> str:
    one_each = not query.tree.find(exp.Group, exp.Distinct, exp.Join, exp.SetOperation)
    return plural(phrase(query.tables[0].name)) if one_each else "results"


def _facts(
    query: CheckedQuery, table: ResultTable, person_columns: Callable[[TableId], tuple[str, ...]]
) -> list[_Fact]:
    """The first row, column by column, with a first and a last name joined into one person."""
    expressions = projections(query, len(table.headings))
    sources = [query.source(item) if isinstance(item, exp.Column) else None for item in expressions]
    values = [show(cell, heading) for cell, heading in zip(table.rows[0], table.headings, strict=True)]
    facts, position = [], 0
    while position < len(values):
        name, expression, source = table.names[position], expressions[position], sources[position]
        parts = person_columns(source.table) if source else ()
        following = sources[position : position + len(parts)]
        if source and len(parts) > 1 and tuple(each and each.name for each in following) == parts:
            role = re.sub(r"\s*\b(first|given|fore) ?name$", "", phrase(name))
            label = role if role and name != source.name else f"matching {singular(phrase(source.table.name))}"
            facts.append(_Fact(label, " ".join(values[position : position + len(parts)]), aggregate=False))
            position += len(parts)
            continue
        aggregate = expression.find(exp.AggFunc) if expression is not None else None
        label = _label(name, aggregate, query, is_date=bool(re.match(r"\d{4}-\d\d-\d\d", values[position])))
        facts.append(_Fact(label, values[position], aggregate is not None))
        position += 1
    return facts


def _label(name: str, aggregate: exp.Expr | None, query: CheckedQuery, is_date: bool) -> str:
    named = re.fullmatch(r"[\w ]+", name) and name.lower() not in (*AGGREGATE_WORDS, "round", "n")
    if named:
        return re.sub(r"(?<!first)(?<!last)(?<!full)(?<!middle)(?<!given) name$", "", phrase(name))
    if aggregate is None or aggregate.key not in AGGREGATE_WORDS:
        return "result"
    columns = [source for column in aggregate.find_all(exp.Column) if (source := query.source(column))]
    if isinstance(aggregate, exp.Count):
        return f"number of {plural(re.sub(' ID$', '', phrase(columns[0].name if columns else _counted(aggregate))))}"
    word = _DATE_WORDS.get(aggregate.key) if is_date else None
    return f"{word or AGGREGATE_WORDS[aggregate.key]} {phrase(columns[0].name) if len(columns) == 1 else 'value'}"


def _counted(count: exp.Count) -> str:
    """What COUNT(*) counts: the rows of the one table. Over a join, that is not worked out here."""
    select = count.parent_select
    source = select.args.get("from_") if select else None
    if select is None or source is None or select.args.get("joins") or not isinstance(source.this, exp.Table):
        return "match"
    return str(source.this.name)


def _listed(items: Sequence[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)
