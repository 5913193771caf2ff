"""How metrics are to be sliced. Nothing here is SQL."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from agent.calendar.periods import NamedPeriod
from agent.core.errors import BadQuery
from agent.metrics.grains import GRAINS, Grain
from agent.text.formats import phrase
from agent.text.inflection import singular
from agent.text.lists import listed

Operator: TypeAlias = Literal["=", "!=", "<", "<=", ">", ">=", "contains"]
Scalar: TypeAlias = str | int | float | bool | None

_OF_A_YEAR: tuple[Grain, ...] = ("quarter", "year")
STATED_GRAINS = {f"{basis}_{grain}": grain for basis in ("fiscal", "calendar") for grain in _OF_A_YEAR}


_IN_WORDS = {"=": "is", "!=": "is not", "<": "is under", "<=": "is at most", ">": "is over", ">=": "is at least"}


@dataclass(frozen=True)
class Filter:
    dimension: str
    values: tuple[Scalar, ...]
    """`=` keeps the rows with any of them and `!=` all the others, blanks too. None is a blank."""
    operator: Operator = "="

    def worded(self, values: str = "") -> str:
        """For a reader, as in "venue name is Corn Exchange". `values` stands in for its own."""
        values = values or listed(["blank" if each is None else str(each) for each in self.values], "or")
        *owners, column = map(phrase, self.dimension.split(".")[-2:])
        name = re.sub(r"\b(?:first|last) name$", "name", " ".join((*map(singular, owners), column)))
        return f"{name} {_IN_WORDS.get(self.operator, self.operator)} {values}"


@dataclass(frozen=True)
class Slice:
    by: tuple[str, ...] = ()
    """Dimensions. A date may have a grain after two underscores, as in `due_date__month`."""
    grain: Grain | None = None
    """Of each figure's own time. It is the first column, and is named for the grain."""
    where: tuple[Filter, ...] = ()
    during: NamedPeriod | None = None
    order: tuple[str, ...] = ()
    """Columns of the result, with a minus sign before those that descend. By default time, then the largest first."""
    limit: int | None = None
    stated_grain: str = ""
    """Such as `fiscal_year`. Otherwise quarters and years are of the kind that `during` states, or the usual one."""
    headings: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What to call some of `by` in the result."""

    def with_grain_apart(self, columns: Container[str] = ()) -> "Slice":
        """With `month` or dbt's `metric_time__month` taken from `by` for the grain, unless it is among `columns`."""
        names = {name: grain for grain in GRAINS for name in (grain, f"metric_time__{grain}")} | STATED_GRAINS
        names["metric_time"] = self.grain or "day"
        found = {name: names[name.lower()] for name in self.by if name.lower() in names and name not in columns}
        grains = {*found.values(), *filter(None, [self.grain])}
        stated = {name.lower() for name in found} & STATED_GRAINS.keys()
        for choices in (grains, stated):
            if len(choices) > 1:
                raise BadQuery(f"A result has one time grain, so choose among {' and '.join(sorted(choices))}.")
        order = (
            term.replace("metric_time__", "").replace("metric_time", min(grains, default="")) for term in self.order
        )
        return replace(
            self,
            by=tuple(name for name in self.by if name not in found),
            grain=next(iter(grains), None),
            stated_grain=min(stated, default=self.stated_grain),
            order=tuple(
                term.replace(term.lstrip("-"), min(grains)) if term.lstrip("-") in stated else term for term in order
            ),
        )
