"""A slice of a dbt metric, from MetricFlow.

Its filters are Jinja, so it is given only names from the manifest, and markers. The values and the calendar go into
the tree of the SQL that it gives back.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from agent.calendar.calendar import Calendar
from agent.core.caching import cached_property
from agent.core.errors import BadQuery
from agent.core.table import Format
from agent.database.database import Database
from agent.database.rights import Rights
from agent.metrics.conditions import condition
from agent.metrics.dbt.elements import Element, Elements
from agent.metrics.dbt.layer import START_OF, TIME, SemanticLayer
from agent.metrics.dimensions import identifier
from agent.metrics.grains import GRAINS, Grain, as_date, shifted, start_of
from agent.metrics.request import Slice
from agent.metrics.slicing import Sliced, period_name, with_grain
from agent.metrics.totals import fill_with_zeros, is_total
from agent.metrics.trees import Bounds

_MARKER = "askrow_condition_"


@dataclass(frozen=True)
class Compiler:
    name: str
    format: Format
    database: Database
    rights: Rights
    layer: SemanticLayer
    has_zeros: bool = False
    """If it adds up other metrics, one that has no rows counts as 0."""

    @property
    def dates(self) -> list[tuple[str, str]]:
        """The semantic models and time dimensions that date its rows."""
        measures = (self.layer.measure(each["name"].lower()) for each in self.leaves(self.name))
        return list(
            dict.fromkeys(
                (each["model"], each["agg_time_dimension"]) for each in measures if each.get("agg_time_dimension")
            )
        )

    @cached_property
    def finest_grain(self) -> str:
        """Empty if it has no time."""
        if any(Elements(self.layer, self.database, self.rights).holds_numbers(*each) for each in self.dates):
            return ""
        return next((item.grain for item in self.layer.items(self.name) if item.element == TIME), "")

    @property
    def is_cumulative(self) -> bool:
        return any(each["type"] == "cumulative" for each in self.leaves(self.name))

    @property
    def adds_up(self) -> bool:
        """It is a total of a period's rows, or is derived by adding, subtracting and scaling such totals."""
        metric = self.layer.metrics[self.name]
        if metric["type"] != "derived":
            return self._is_sum(self.name)
        with suppress(SqlglotError):
            formula = parse_one(metric["type_params"]["expr"], dialect=self.database.dialect)
            are_sums = all(self._is_sum(each["name"].lower()) for each in self.layer.inputs(self.name))
            return are_sums and is_total(formula, lambda node: isinstance(node, exp.Column))
        return False

    def _is_sum(self, name: str) -> bool:
        if self.layer.metrics[name]["type"] != "simple":
            return False
        measure = self.layer.measure(name)
        is_sum = str(measure.get("agg")).lower() in ("sum", "sum_boolean", "count", "count_distinct")
        return is_sum and not measure.get("non_additive_dimension")

    @property
    def needs_grain(self) -> bool:
        """It sets one period against another, or a running total against a period's own rows."""
        kinds = {each["type"] == "cumulative" for each in self.leaves(self.name)}
        return len(kinds) > 1 or self._has_offset(self.name)

    def slice(self, wanted: Slice, headings: Sequence[str], calendar: Calendar) -> Sliced:
        if wanted.during and isinstance(wanted.during.dates.start, datetime) and self.finest_grain in GRAINS:
            raise BadQuery(f"dbt dates {self.name} by the {self.finest_grain}, so give a period of whole days.")
        bounds = Bounds.named(period_name(wanted.during)) if wanted.during else None
        return self.within(bounds, wanted, headings, calendar)

    def within(self, bounds: Bounds | None, wanted: Slice, headings: Sequence[str], calendar: Calendar) -> Sliced:
        elements = Elements(self.layer, self.database, self.rights)
        known = elements.of(self.name) if wanted.by or wanted.where else {}

        def resolved(name: str) -> tuple[Element, str]:
            stem, grain = with_grain(name)
            element = elements.named(known, stem, self.name)
            if grain and not element.item.grain:
                raise BadQuery(f"{stem} holds no dates, so it has no {grain}.")
            return element, "__".join(filter(None, (element.item.name, grain or element.item.grain)))

        by, where = [resolved(name) for name in wanted.by], [resolved(each.dimension) for each in wanted.where]
        shown = [*([self._time(wanted.grain)] if wanted.grain else ()), *(name for _, name in by)]
        if self.needs_grain and not wanted.grain:
            raise BadQuery(f"{self.name} compares periods, so ask for it by a time grain, such as month.")
        own = {(model, dimension.lower()) for model, dimension in self.dates} if self.is_cumulative else set()
        if any((one.item.model, one.item.element) in own for one, _ in (*by, *where)):
            raise BadQuery(f"{self.name} is cumulative. Give it a period or a time grain, and not its time dimension.")
        grouped, notes = list(shown), list(self._cautions(wanted, calendar))
        if self.is_cumulative and not wanted.grain:
            # MetricFlow would add up the running totals of all the days.
            bounds = self._last_step(bounds, calendar)
            grouped.append(self._time())
            notes.append(
                f"{self.name} is cumulative, so this is its value at the period's end, or today at the latest."
            )
        templates = [
            f"{{{{ {one.item.in_a_filter(name)} }}}} = {_MARKER}{number}" for number, (one, name) in enumerate(where)
        ]
        templates += [f"{{{{ Dimension('{self._time()}') }}}} = {_MARKER}time"] if bounds else []
        tree = elements.parsed(self.layer.sql(self.name, list(dict.fromkeys(grouped)), templates))
        for test in list(tree.find_all(exp.EQ)):
            if isinstance(test.right, exp.Column) and (marker := test.right.name).startswith(_MARKER):
                if (number := marker.removeprefix(_MARKER)).isdigit():
                    test.replace(condition(test.left, where[int(number)][0].kind, wanted.where[int(number)]))
                elif bounds:
                    test.replace(bounds.hold(test.left))
        for call in reversed(list(tree.find_all(exp.Anonymous))):
            if call.name.lower() == START_OF:
                time, grain = call.expressions
                call.replace(start_of(time, cast(Grain, grain.name), calendar, self.database.dialect))
        filters = [(one, each) for (one, _), each in zip(where, wanted.where, strict=True)]
        notes += elements.repeats([one for one, _ in (*by, *where) if one.item.links], filters)
        assert isinstance(tree, exp.Select)
        query = self._headed(tree, [*shown, self.name], headings)
        if self.has_zeros and self.adds_up and self.layer.metrics[self.name]["type"] == "derived":
            fill_with_zeros(query.selects[-1].find_all(exp.Column))
        return Sliced(self._until_today(query, headings) if wanted.grain else query, tuple(notes))

    def _cautions(self, wanted: Slice, calendar: Calendar) -> Iterator[str]:
        """Where dbt's figure for a month or the like is not the one that a reader would expect."""
        grain = wanted.grain
        if grain is None or grain == self.finest_grain:
            return
        for leaf in (each for each in self.leaves(self.name) if each["type"] == "cumulative"):
            chosen = (leaf["type_params"].get("cumulative_type_params") or {}).get("period_agg") or "first"
            if chosen != "last":
                taken = f"at the start of each {grain}" if chosen == "first" else f"averaged over each {grain}"
                yield f"As dbt defines it, {leaf['name']} is the running figure {taken}, and not at its end."
        if wanted.during and self._has_offset(self.name):
            days = [day for day in wanted.during.dates if not isinstance(day, datetime) and 1 < day.year < 9999]
            wholes = (calendar.on(day).read(f"this {grain}") for day in days)
            if any(whole and whole.dates.start != day for whole, day in zip(wholes, days, strict=True)):
                yield f"The period has only part of a {grain}, which {self.name} may set against a whole one."

    def _until_today(self, query: exp.Select, headings: Sequence[str]) -> exp.Select:
        """dbt's time spine runs on for years, and a month that has not begun is no fall of 100%."""
        columns = [exp.Column(this=identifier(self.database, heading)) for heading in headings]
        kept: exp.Expr = columns[0] <= as_date(exp.Placeholder(this="today"), self.database.dialect)
        if not (self.is_cumulative or self.needs_grain):
            parameters = (each["type_params"] for each in self.leaves(self.name))
            if not any((each.get("measure") or each).get("join_to_timespine") for each in parameters):
                return query
            kept = exp.or_(kept, columns[-1].neq(0))  # Bookings can lie ahead.
        return exp.select(*columns).from_(query.subquery("periods", copy=False), copy=False).where(kept, copy=False)

    def _headed(self, tree: exp.Select, names: Sequence[str], headings: Sequence[str]) -> exp.Select:
        """With the columns that were asked for, in their order and under their headings."""
        selected = {each.alias_or_name.lower(): each.unalias() for each in tree.selects}
        named = (
            exp.Alias(this=selected[name].copy(), alias=identifier(self.database, heading))
            for name, heading in zip(names, headings, strict=True)
        )
        if group := tree.args.get("group"):
            # On some engines MetricFlow groups by a result column's name.
            aliases = {each.alias.lower(): each.this for each in tree.selects if each.alias}
            for term in list(group.expressions):
                if isinstance(term, exp.Column) and not term.table and term.name.lower() in aliases:
                    meant = aliases[term.name.lower()]
                    term.replace(term if meant.find(exp.AggFunc, exp.Window) else meant.copy())
        return tree.select(*named, append=False, copy=False)

    def _time(self, grain: Grain | None = None) -> str:
        if not (finest := self.finest_grain):
            raise BadQuery(
                f"There is no period or time grain for {self.name}: it has no time dimension that holds dates. "
                "Filter on one of its other dates, or slice by one, as in NAME__month."
            )
        if grain and finest in GRAINS and GRAINS.index(grain) < GRAINS.index(finest):
            raise BadQuery(f"dbt dates {self.name} by the {finest}, so it has no figure for a {grain}.")
        return f"{TIME}__{grain or (finest if finest in GRAINS or not self.is_cumulative else 'day')}"

    def _last_step(self, bounds: Bounds | None, calendar: Calendar) -> Bounds:
        """The last day of the period that has begun, or the last month if that is how the metric is dated."""
        dialect = self.database.dialect
        end = shifted(as_date(exp.Placeholder(this="today"), dialect), 1, "day", dialect)
        if bounds:
            end = exp.Least(this=as_date(bounds.end, dialect), expressions=[end], ignore_nulls=True)
        grain = next((each for each in GRAINS if each == self.finest_grain), GRAINS[0])
        return Bounds(start_of(shifted(end, -1, "day", dialect), grain, calendar, dialect), end)

    def leaves(self, name: str) -> Iterator[dict[str, Any]]:
        """The metrics under one that are not worked out from others."""
        metric = self.layer.metrics[name]
        if metric["type"] in ("derived", "ratio"):
            yield from (leaf for each in self.layer.inputs(name) for leaf in self.leaves(each["name"].lower()))
        else:
            yield metric

    def _has_offset(self, name: str) -> bool:
        return any(
            each.get("offset_window") or each.get("offset_to_grain") or self._has_offset(each["name"].lower())
            for each in self.layer.inputs(name)
        )
