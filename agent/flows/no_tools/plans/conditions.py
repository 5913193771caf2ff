"""The ways in which a question's stored values, numbers and negation can narrow a subject."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, product

from sqlglot import exp

from agent.flows.context import RunContext
from agent.flows.no_tools.plans.asked import Asked
from agent.flows.no_tools.plans.fields import Field
from agent.flows.no_tools.plans.numbers import Number
from agent.flows.no_tools.plans.subjects import Subject
from agent.flows.no_tools.plans.values import Value
from agent.flows.no_tools.plans.vocabulary import GRAIN_WORDS, NEGATIONS, or_alike, stems_of
from agent.metrics.grains import GRAINS
from agent.metrics.request import Filter
from agent.text.inflection import singular

_MAX_WAYS = 24
_MAX_CONDITIONS = 5
_MAX_CATEGORIES = 6
_MAX_LIMIT = 1000
_STOCK = or_alike(stems_of("stock"))


@dataclass(frozen=True)
class Condition:
    field: Field | None
    """None for one on the figure itself, as in "spent over 500"."""
    filters: tuple[Filter, ...]
    told: str
    """For the model, with its values masked."""
    is_guess: bool = False
    negates: bool = False
    value: Value | None = None
    """The first that it is made of."""
    names: int = 1
    """How many of the question's values it holds."""

    @property
    def is_open(self) -> bool:
        """Whether the same words could have been read as another condition."""
        return not self.field or self.negates or self.field.has_role or not self.value

    @property
    def picks_a_row(self) -> bool:
        """Of the subject's own, by its name or its key."""
        field, first = self.field, self.filters[0]
        return bool(field and field.is_row and field.is_own) and first.operator == "=" and not first.values[1:]


@dataclass(frozen=True)
class Narrowing:
    conditions: tuple[Condition, ...]
    limit: int | None = None

    @property
    def where(self) -> tuple[Filter, ...]:
        return tuple(one for each in self.conditions if each.field for one in each.filters)

    @property
    def having(self) -> tuple[Filter, ...]:
        return tuple(one for each in self.conditions if not each.field for one in each.filters)

    @property
    def fields(self) -> list[Field]:
        return [each.field for each in self.conditions if each.field]

    @property
    def several(self) -> list[Field]:
        """The fields of which it names more than one value."""
        return [each.field for each in self.conditions if each.field and each.names > 1]

    @property
    def picks_a_row(self) -> bool:
        return any(each.picks_a_row for each in self.conditions)


def narrowings(ctx: RunContext, asked: Asked, subject: Subject) -> Iterator[Narrowing]:
    """Each uses all of them."""
    values = [each for each in asked.values if each.is_a_name or not stems_of(each.typed) <= subject.words]
    included = [written for each in values if each.is_included for written in each.places.values()]
    values = [each for each in values if not each.is_included]
    if len(values) + len(asked.numbers) > _MAX_CONDITIONS or asked.lacks or _left_out(subject).intersection(included):
        return
    choices: list[Sequence[Condition | int | None]] = [list(_of_value(ctx, asked, subject, each)) for each in values]
    choices += [list(_of_number(ctx, asked, subject, each)) for each in asked.numbers]
    choices += [list(_of_text(ctx, asked, subject))] if asked.sought else []
    choices += [[None, *_of_categories(ctx, subject)]] if asked.loose.unplaced and not asked.negates else []
    choices.append(list(_of_words(asked, subject)) or [None])
    for chosen in islice(product(*choices), _MAX_WAYS):
        limits = [each for each in chosen if isinstance(each, int)]
        merged = _merged([each for each in chosen if isinstance(each, Condition)])
        if merged is None or limits[1:]:
            continue
        for conditions in _negated(merged, asked) if asked.negates else [merged]:
            found = Narrowing(conditions, min(limits, default=None))
            # Conditions all hold at once, so "or" can only be between the values of one.
            if not (conditions[1:] and "or" in asked.words and not found.several) and not _is_left_out(subject, found):
                yield found


def _of_value(ctx: RunContext, asked: Asked, subject: Subject, value: Value) -> Iterator[Condition]:
    """In the nearest field that holds it, and in any that has a role, such as the manager."""
    found = [
        (field, place, written)
        for field in subject.fields
        for place, written in value.places.items()
        if {one.source for one in field.dimensions} >= set(place)
    ]
    roles = [each for each in found if each[0].has_role]
    plain = [each for each in found if not each[0].has_role]
    named = [each for each in plain if (each[0].called | each[0].of_owner) & asked.meant - subject.words]
    for field, place, written in roles if value.is_above else (*dict.fromkeys((*plain[:1], *named[:1])), *roles):
        parts = written.split() if len(written.split()) == len(place) else [written]
        columns = [one for column in place[-len(parts) :] for one in field.dimensions if one.source == column]
        filters = tuple(Filter(one.name, (part,)) for one, part in zip(columns, parts, strict=True))
        if value.is_kind:
            filters = (Filter(columns[0].name, value.members or (written,), "=" if value.members else "contains"),)
        is_guess = field.has_role and not (value.is_above or field.called & asked.meant)
        # "Ann's team" may be those whose manager she is, but only if they are her like.
        is_alone = not asked.values[1:] and not asked.says(("when", "where"))
        if not is_guess or (is_alone and any(each[0].is_own for each in plain)):
            yield Condition(field, filters, f"{field.label} is {ctx.gate.remask(written)}", is_guess, value=value)


def _of_number(ctx: RunContext, asked: Asked, subject: Subject, number: Number) -> Iterator[Condition | int]:
    """A key, how many rows are wanted, or a bound on a column or on the figure."""

    def on(field: Field | None, name: str, label: str, *, is_guess: bool = False, scale: int = 1) -> Condition:
        bounds = [(operator, value / scale if scale > 1 else value) for operator, value in number.bounds]
        told = " and ".join(ctx.gate.remask(f"{operator} {value}") for operator, value in number.bounds)
        filters = tuple(Filter(name, (value,), operator) for operator, value in bounds)
        return Condition(field, filters, f"{label} {told}", is_guess)

    value, figure = number.bounds[0][1], subject.figure
    if singular(number.after) in (*GRAINS, "hour", "minute") and not number.is_bare:
        return  # "Over 5 years" is a span of time, and no column's value.
    if number.is_bare and singular(number.before) == number.before:
        rows = (one for one in subject.fields if one.is_row and one.called & stems_of(number.before))
        if (row := next(rows, None)) and row.key:
            yield on(row, row.key.name, row.label)
            return
    if number.is_bare and asked.ranking_words and 0 < value <= _MAX_LIMIT:
        yield int(value)
        things = asked.of_tables if singular(number.after) == number.after else asked.of_schema.union(GRAIN_WORDS)
        if not stems_of(number.after) - things or number.after in asked.ranking_words:
            return
    is_share = number.typed.endswith(("%", "percent"))
    counted = stems_of(number.after) & asked.of_tables
    if number.is_frequency:
        yield from [on(None, figure.name, subject.label)] if subject.counts else ()
        return
    is_money = number.typed[0] in "$€£"
    is_exact = bool(counted) and number.before in ("only", "exactly", "just")
    if (is_exact or number.bounds[0][0] != "=") and counted <= subject.counts and not (subject.counts and is_money):
        scale = 100 if is_share and figure.format == "fraction" else 1
        yield on(None, figure.name, subject.label, is_guess=subject.is_guess, scale=scale)
    numbers = [] if is_share or counted else [one for one in subject.fields if one.is_number]
    named = [one for one in numbers if one.called & asked.meant]
    beside = [one for one in named if one.called & or_alike(stems_of(f"{number.before} {number.after}"))]
    for field in beside or [one for one in numbers if one in named or one.is_own]:
        yield on(field, field.first.name, field.label, is_guess=field not in named)


def _of_text(ctx: RunContext, asked: Asked, subject: Subject) -> Iterator[Condition]:
    for field in subject.fields:
        if field.is_own and field.first.kind == "text" and not field.categories(ctx):
            told = f"{field.label} contains {ctx.gate.remask(asked.sought)}"
            yield Condition(field, (Filter(field.first.name, (asked.sought,), "contains"),), told)


def _of_categories(ctx: RunContext, subject: Subject) -> Iterator[Condition]:
    """What a word such as "unresolved" may stand for."""
    for field in (one for one in subject.fields if one.is_own and not one.is_row and ctx.shows_rows):
        values = field.categories(ctx)
        for value in values if len(values) <= _MAX_CATEGORIES else ():
            told = f"{field.label} is {ctx.gate.remask(value)}"
            yield Condition(field, (Filter(field.first.name, (value,)),), told, is_guess=True)


def _of_words(asked: Asked, subject: Subject) -> Iterator[Condition | None]:
    """What a column's name alone can ask for, as in "out of stock", "test accounts" and "no manager"."""
    tables = subject.figure.database.schema(subject.figure.rights).by_id
    held = {place for value in asked.values for place in value.places}
    if subject.row and tuple(one.source for one in subject.row.dimensions) in held:
        return
    for field in (one for one in subject.fields if one.called & asked.stems - subject.words):
        one, label = field.key if field.is_row and field.key else field.first, field.label
        column = tables[one.source.table].column(one.source.name) if one.source else None
        lead = next(
            (" ".join(asked.words[:at]) for at, word in enumerate(asked.words) if stems_of(word) & field.called), ""
        )
        is_amount = field.is_number and field.is_own and bool(subject.counts) and not asked.numbers
        if one.kind == "boolean" and NEGATIONS.intersection(lead.split()[-2:]):
            yield Condition(field, (Filter(one.name, (True,), "!="),), f"not {label}", negates=True)
        elif one.kind == "boolean":
            yield from (Condition(field, (Filter(one.name, (True,)),), label), None)
        elif NEGATIONS.intersection(lead.split()) and column and column.nullable and not one.hops:
            yield from (Condition(field, (Filter(one.name, (None,)),), f"{label} is missing", negates=True), None)
        elif is_amount and re.search(r"\b(?:out of|no|not in|without)$", lead):
            yield Condition(field, (Filter(one.name, (0,)),), f"{label} = 0", negates=asked.negates)
        elif is_amount and field.called & _STOCK and re.search(r"\bin$", lead) and not asked.ranking_words:
            yield Condition(field, (Filter(one.name, (0,), ">"),), f"{label} > 0")


def _merged(conditions: Sequence[Condition]) -> tuple[Condition, ...] | None:
    """With the values of one field as one list. None if those are people, whose names would be mixed up."""
    groups: dict[object, list[Condition]] = defaultdict(list)
    for each in conditions:
        is_negated = bool(each.value and each.value.is_negated)
        groups[(each.field, is_negated) if each.filters[0].operator == "=" else id(each)].append(each)
    merged = []
    for first, *others in groups.values():
        if not others:
            merged.append(first)
        elif any(each.filters[1:] or each.filters[0].dimension != first.filters[0].dimension for each in others):
            return None
        else:
            values = tuple(dict.fromkeys(value for each in (first, *others) for value in each.filters[0].values))
            merged.append(replace(first, filters=(replace(first.filters[0], values=values),), names=1 + len(others)))
    return tuple(merged)


def _negated(conditions: tuple[Condition, ...], asked: Asked) -> Iterator[tuple[Condition, ...]]:
    """A negation is that of the value which follows it. Failing that, it may be that of any one condition."""
    done = sum(each.negates for each in conditions)
    following = [each for each in conditions if each.value and each.value.is_negated]
    if done >= sum(word in NEGATIONS for word in asked.words):
        yield conditions
        return
    for chosen in [following] if following else [[each] for each in conditions if not each.negates]:
        if all(len(each.filters) == 1 and each.filters[0].operator == "=" for each in chosen):
            yield tuple(_opposite(each) if each in chosen else each for each in conditions)


def _opposite(one: Condition) -> Condition:
    told = one.told.replace(" is ", " is not ", 1) if " is " in one.told else f"not {one.told}"
    return replace(one, filters=(replace(one.filters[0], operator="!="),), told=told, negates=True, names=1)


def _left_out(subject: Subject) -> set[str]:
    tests = (test for figure in subject.figures for test in figure.select.find_all(exp.NEQ, exp.Not))
    return {each.name for test in tests for each in test.find_all(exp.Literal)}


def _is_left_out(subject: Subject, found: Narrowing) -> bool:
    """Whether it asks for rows that the definition excludes, as for the revenue of cancelled orders."""
    excluded = _left_out(subject)
    return any(each.operator == "=" and not excluded.isdisjoint(each.values) for each in found.where)
