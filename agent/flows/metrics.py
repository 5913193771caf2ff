"""The metrics that bear on a question, as a model is told of them, and as a reply names them."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from sqlglot import exp

from agent.core.answer import Draft, MetricUse, NameMatch
from agent.core.table import ResultTable
from agent.database.checked import CheckedQuery
from agent.flows.context import RunContext
from agent.flows.hints import mask_query
from agent.llm.prompt import Masked
from agent.masking.text import clipped, fixed, joined
from agent.metrics.metric import Metric, Outline
from agent.sql.nodes import is_aggregate
from agent.text.formats import is_number
from agent.text.lists import listed
from agent.text.terms import question_terms, terms
from agent.text.words import words

NOT_A_METRIC = "This is not a defined metric."

_ALL_SHOWN = 10
"""So few are all in every prompt, which then does not change with the question."""
_RELEVANT = 6
_MAX_DIMENSIONS = 30
_MAX_DIMENSIONS_LOOKED_UP = 150
_MAX_DESCRIBED = 6
_MAX_DESCRIPTION_LENGTH = 300
_MAX_DEFINITION_LENGTH = 600
_MAX_SQL_LENGTH = 1500
_ALIAS_NUMBER = re.compile(r"(?<=_src)_\d{5}\b")
"""MetricFlow numbers its aliases."""
_OF_ROWS = (exp.Where, exp.Having, exp.Order, exp.Qualify)


class Shortlist(NamedTuple):
    metrics: list[tuple[Metric, Outline]]
    is_all: bool
    """The asker has no others."""

    @property
    def leaves_out(self) -> bool:
        return not self.is_all or any(len(outline.dimensions) > _MAX_DIMENSIONS for _, outline in self.metrics)


_shortlists: WeakKeyDictionary[RunContext, Shortlist] = WeakKeyDictionary()


def shortlist(ctx: RunContext) -> Shortlist:
    """Those that the thread has used, and those that the question points to."""
    if ctx not in _shortlists:
        metrics = ctx.resources.metrics
        first = list(islice(metrics.usable(ctx.rights), _ALL_SHOWN + 1))
        if len(first) <= _ALL_SHOWN:
            _shortlists[ctx] = Shortlist(first, is_all=True)
        else:
            queries = (query for turn in ctx.question.history[-2:] for query in turn.answer.queries)
            used = [metrics.defined().get(name) for query in queries if query.metrics for name in query.metrics.names]
            found = dict((*metrics.usable(ctx.rights, filter(None, used)), *relevant(ctx, _about(ctx))))
            _shortlists[ctx] = Shortlist(list(found.items()), is_all=False)
    return _shortlists[ctx]


def are_defined(ctx: RunContext) -> bool:
    shown = shortlist(ctx)
    return bool(shown.metrics) or not shown.is_all


def relevant(ctx: RunContext, text: str) -> list[tuple[Metric, Outline]]:
    metrics = ctx.resources.metrics
    ranked = metrics.search.ranked(text, list(metrics.defined().values()), ctx.gate.embedder)
    return list(islice(metrics.usable(ctx.rights, ranked), _RELEVANT))


def described(ctx: RunContext, metrics: Sequence[tuple[Metric, Outline]], *, in_full: bool = False) -> Iterator[Masked]:
    """Each one's meaning and definition. Those that have the same dimensions share a line for them."""
    sharing: dict[tuple[tuple[str, str], ...], list[str]] = {}
    for metric, outline in metrics:
        yield definition(ctx, metric, outline)
        sharing.setdefault(tuple(outline.dimensions.items()), []).append(metric.name)
    asked = set(question_terms(_about(ctx)))
    meanings: dict[str, str] = {}
    for dimensions, names in sharing.items():
        meanings |= {name: text for name, text in dimensions if text}
        shown = _nearest(asked, dict(dimensions), _MAX_DIMENSIONS_LOOKED_UP if in_full else _MAX_DIMENSIONS)
        listing = ", ".join(shown) + ", …" * (len(shown) < len(dimensions))
        yield ctx.gate.scrub(f"Dimensions of {', '.join(names)}: {listing or 'none'}")
    for name in _nearest(asked, meanings, _MAX_DIMENSIONS if in_full else _MAX_DESCRIBED):
        yield clipped(ctx.gate.scrub(f"{name}: {meanings[name]}"), _MAX_DESCRIPTION_LENGTH)


def definition(ctx: RunContext, metric: Metric, outline: Outline) -> Masked:
    label = [metric.label] if words(metric.label) not in ([], words(metric.name)) else []
    aside = "; ".join(filter(None, (", ".join((*label, *metric.synonyms)), outline.time or "takes no period")))
    meaning = clipped(ctx.gate.mask(metric.description), _MAX_DESCRIPTION_LENGTH)
    sql = ctx.gate.scrub(outline.formula) or ctx.gate.scrub(
        _ALIAS_NUMBER.sub("", ctx.gate.mask_sql(outline.definition))
    )
    told = (fixed("- {} ({}):", ctx.gate.scrub(metric.name), ctx.gate.scrub(aside)), meaning)
    return joined(" ", (*told, fixed("= {}", clipped(sql, _MAX_DEFINITION_LENGTH))))


def recounted(
    ctx: RunContext, draft: Draft, query: CheckedQuery, names: Sequence[str], repairs: Sequence[NameMatch]
) -> Masked:
    """A query's masked SQL, and for metrics the call that gave it. `names` are the stored ones that it filters on."""
    sql = mask_query(ctx, query, names)
    if draft.metrics is None or not draft.metrics.names:
        return sql
    call, is_whole = {"metrics": draft.metrics.names, **draft.metrics.slicing}, True

    def masked(value: object) -> object:
        """Open only if it is open in the SQL, where its column speaks for it."""
        nonlocal is_whole
        if value is None or isinstance(value, bool):
            return value
        stored = next((each.value for each in repairs if each.mention == value), value)
        is_whole &= str(stored).replace("'", "''").lower() in query.sql.lower()
        return stored if str(stored).replace("'", "''") in sql else ctx.gate.mask_value(str(stored))

    if filters := draft.metrics.slicing.get("where"):
        call["where"] = [each | {"values": list(map(masked, each["values"]))} for each in filters]
    told = fixed("query_metrics {}", ctx.gate.scrub(json.dumps(call, ensure_ascii=False)))
    # After a repair or a pick, only the SQL has the name that was meant.
    return told if is_whole and len(sql) > _MAX_SQL_LENGTH else fixed("{}, which code wrote as: {}", told, sql)


def notes(use: MetricUse | None, query: CheckedQuery, table: ResultTable) -> tuple[str, ...]:
    if use is None:
        return ()
    if use.names:
        return naming(use.names), *use.notes
    adds_up = any(
        is_aggregate(node) and not isinstance(node, exp.Min | exp.Max) and not node.find_ancestor(*_OF_ROWS)
        for node in query.find_all(exp.Func)
    )
    is_figure = adds_up and any(is_number(cell) for row in table.rows[:20] for cell in row)
    return (*[NOT_A_METRIC] * (is_figure and use.by_model), *use.notes)


def naming(names: Sequence[str]) -> str:
    return f"Defined metric{'s' * (len(names) > 1)}: {listed(names)}."


def _about(ctx: RunContext) -> str:
    """The reply to a clarifying question says little by itself."""
    waiting = [turn.text for turn in ctx.history[-1:] if turn.answer.status == "clarify"]
    return " ".join((*waiting, ctx.question.text))


def _nearest(asked: set[str], dimensions: dict[str, str], most: int) -> list[str]:
    """Those with the most of the question's words in their names and descriptions, in the order that they came in."""

    def nearness(name: str) -> float:
        own = set(terms(" ".join(words(name))))
        share = len(asked & own) / (len(own) or 1) / (1 + name.count("__") + name.count("."))
        return share + 0.3 * len(asked.intersection(terms(dimensions[name][:300])))

    best = set(sorted(dimensions, key=nearness, reverse=True)[:most] if len(dimensions) > most else dimensions)
    return [name for name in dimensions if name in best]
