"""The sentence that code writes when a model wrote none, or none that fits the result."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from agent.answers.headings import projections
from agent.core.table import ResultTable
from agent.database.checked import CheckedQuery
from agent.database.schema import TableId
from agent.lint.blocks import Blocks
from agent.lint.linter import unless_broken
from agent.lint.wording import Wording
from agent.sql.lineage import definitions
from agent.sql.nodes import is_aggregate, is_windowed, row_limit
from agent.text.formats import AGGREGATE_WORDS, phrase, show
from agent.text.inflection import plural, singular
from agent.text.lists import listed

_MAX_FACTS = 4
_MAX_VALUE_LENGTH = 80
_MAX_LABEL_LENGTH = 60
_EMPTY_NAMES = frozenset({*AGGREGATE_WORDS, "round", "total", "average", "cnt", "num", "number", "result", "value"})

PersonColumns = Callable[[TableId], tuple[str, ...]]


@dataclass(frozen=True)
class _Fact:
    label: str
    value: str
    aggregate: bool = False
    own: bool = False
    """It is a property of the subject, and not something that was listed for it."""


def caption(
    query: CheckedQuery,
    table: ResultTable,
    subjects: Sequence[str],
    filters: Sequence[str],
    person_columns: PersonColumns,
) -> tuple[str, bool]:
    """A sentence for a result with rows, and whether it tells the whole result."""
    return unless_broken(
        lambda: _caption(Wording(Blocks(query)), table, subjects, filters, person_columns),
        ("Here is the result.", False),
    )


def _caption(
    wording: Wording, table: ResultTable, subjects: Sequence[str], filters: Sequence[str], person_columns: PersonColumns
) -> tuple[str, bool]:
    facts = _facts(wording, table, person_columns)
    subject = listed(subjects) if len(subjects) <= 3 and _is_only_about_subjects(wording.blocks) else ""
    if len(table.rows) > 1:
        return _many(wording, table, facts, subject), False
    if len(facts) > _MAX_FACTS or any(len(fact.value) > _MAX_VALUE_LENGTH for fact in facts):
        return (f"Here is the result for {subject}." if subject else "Here is the result."), False
    facts = [fact for fact in facts if not subject or fact.value not in subjects] or facts
    if len(facts) == 1:
        return _one(facts[0], subject, filtered=len(filters) > (len(subjects) if subject else 0)), True
    told = "; ".join(f"{fact.label.removeprefix('matching ')}: {fact.value}" for fact in facts)
    return _ended(f"For {subject}, {told}" if subject else told), True


def _is_only_about_subjects(blocks: Blocks) -> bool:
    """Not so if a name is one of two alternatives, or only serves a comparison: "dearer than Chai"."""
    feeding = blocks.feeding()
    return all(
        blocks.around(literal) in feeding and not literal.find_ancestor(exp.Or, exp.Not, exp.Case, exp.Filter)
        for literal in blocks.query.tree.find_all(exp.Literal)
        if literal.is_string and isinstance(literal.parent, exp.EQ | exp.In | exp.Like | exp.ILike)
    )


def _one(fact: _Fact, subject: str, filtered: bool) -> str:
    label = fact.label
    if filtered and " where " not in label:
        label = re.sub("^number of (?!different|matches)(?=[\\w ]+$)", "number of matching ", label)
    fits = _takes_is(label) and fact.value not in ("yes", "no")
    if subject and subject != fact.value:
        label += f" {'of' if fact.own and fits else 'for'} {subject}"
    return _ended(f"The {label} is {fact.value}" if fits else f"{label}: {fact.value}")


def _takes_is(label: str) -> bool:
    """Whether "The … is" reads well around it, as it does not around "sales", "discontinued" or a formula."""
    if not re.fullmatch(r"[\w' ]+", label) or re.search(r"^(?:is|has|was|whether) | where ", label):
        return False
    head = re.split(" (?:of|in|on|per|by) ", label)[0].split()[-1]
    return singular(head) == head and not re.search("(?<!e)ed$", head)


def _ended(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}{'' if text.endswith('.') else '.'}"


def _many(wording: Wording, table: ResultTable, facts: Sequence[_Fact], subject: str) -> str:
    about, tree = f" for {subject}" if subject else "", wording.blocks.query.tree
    measures = [fact.label for fact in facts if fact.aggregate]
    groups = [fact.label.removeprefix("matching ") for fact in facts if not fact.aggregate]
    count = f"{len(table.rows):,}"
    skips = tree.args.get("offset") is not None and tree.args["offset"].expression.name != "0"
    first = not skips and row_limit(tree) == len(table.rows)
    if measures and groups and len(facts) <= _MAX_FACTS:
        verb = "is" if len(measures) == 1 and _takes_is(re.sub(r"[^\w' ]| where ", " of ", measures[0])) else "are"
        cut = f" (the first {count})" if first else " (from further down the list)" * skips
        return f"Here {verb} the {listed(measures)} by {listed(groups)}{about}{cut}."
    return f"Here are {'the first ' * (table.truncated or first)}{count} {_rows_of(wording, facts)}{about}."


def _rows_of(wording: Wording, facts: Sequence[_Fact]) -> str:
    blocks = wording.blocks.branches(wording.blocks.query.tree)
    if len(blocks) != 1 or blocks[0].summarises:
        return "results"
    [block] = blocks
    if block.select.args.get("distinct"):
        return plural(facts[0].label) if len(facts) == 1 and _takes_is(facts[0].label) else "results"
    shown = {name for item in block.select.selects for name in block.sources_in(item)}
    base = block.unmatched or block.base
    return plural(base.noun) if base and base.stored and base.name in shown else "results"


def _facts(wording: Wording, table: ResultTable, person_columns: PersonColumns) -> list[_Fact]:
    """The first row, column by column, with a first and a last name joined into one person."""
    query = wording.blocks.query
    expressions = projections(query, len(table.headings))
    sources = [query.source(item) if isinstance(item, exp.Column) else None for item in expressions]
    values = [
        show(bool(cell) if _is_test(expression) and cell in (0, 1) else cell, heading)
        for cell, heading, expression in zip(table.rows[0], table.headings, expressions, strict=True)
    ]
    facts, position = [], 0
    while position < len(values):
        name, expression, source = table.names[position], expressions[position], sources[position]
        parts = person_columns(source.table) if source else ()
        span = slice(position, position + len(parts))
        is_person = len(parts) > 1 and tuple(each and each.name for each in sources[span]) == parts
        if source and expression and is_person and len({e and e.text("table") for e in expressions[span]}) == 1:
            said = wording.value(expression) if name == source.name else phrase(name)
            role = re.sub(r"(?:'s)?\s*\b(first|given|fore) ?name$", "", said)
            label = role or f"matching {singular(phrase(source.table.name))}"
            facts.append(_Fact(label, " ".join(values[span]), own=bool(role) and _is_relative(query, expression)))
            position += len(parts)
            continue
        facts.append(_fact(wording, name, expression, values[position]))
        position += 1
    return facts


def _is_test(expression: exp.Expr | None) -> bool:
    """SQLite and MySQL give 1 and 0 for true and false."""
    return expression is not None and isinstance(expression.unnest(), exp.Predicate | exp.Not | exp.And | exp.Or)


def _is_summary(expression: exp.Expr) -> bool:
    return any(
        (is_aggregate(node) and not is_windowed(node))
        or (isinstance(node, exp.Column) and any(_is_summary(inner) for inner in definitions(node)))
        for node in expression.walk()
    )


def _fact(wording: Wording, name: str, expression: exp.Expr | None, value: str) -> _Fact:
    named = phrase(name) if re.fullmatch(r"[\w ]{2,}", name) and name.lower() not in _EMPTY_NAMES else ""
    if expression is None:
        return _Fact(named or "result", value)
    source = wording.blocks.query.source(expression) if isinstance(expression, exp.Column) else None
    aggregate = _is_summary(expression)
    label = named or _described(wording, expression)
    if label == "result" and re.fullmatch(r"[\w ]{2,}", phrase(name)):
        label = phrase(name)
    if isinstance(expression, exp.Count) and named and not re.search(r"\b(?:count|number)\b", named):
        counted = named.removeprefix("total ")
        label = f"number of {counted}" if singular(counted) != counted else _described(wording, expression)
    elif source and label == "name":
        label = singular(phrase(source.table.name))
    listed_for = named.endswith(("name", "title")) and named != "job title"
    label = re.sub(r"(?<!first)(?<!last)(?<!full)(?<!middle)(?<!given) name$", "", label)
    own = not aggregate and (not listed_for or _is_relative(wording.blocks.query, expression))
    return _Fact(label, value, aggregate, own)


def _is_relative(query: CheckedQuery, expression: exp.Expr) -> bool:
    """Whether it comes from a table that is joined to itself, as someone's manager does."""
    read = [table.name.casefold() for table in query.tree.find_all(exp.Table)]
    sources = (query.source(column) for column in expression.find_all(exp.Column))
    return any(source and read.count(source.table.name.casefold()) > 1 for source in sources)


def _described(wording: Wording, expression: exp.Expr) -> str:
    text = re.sub(r"^sum of (?!total)(?=[\w ]+$)", "total ", wording.value(expression))
    text = text.replace("first name and last name", "name")
    return text if 0 < len(text) <= _MAX_LABEL_LENGTH else "result"
