"""The model picks one of a question's readings, as JSON that a schema holds it to."""

import json
from contextlib import suppress
from typing import Any, get_args

from sqlglot import exp

from agent.calendar.parameters import TODAY
from agent.core.answer import Answer
from agent.core.errors import BadQuery, Refused
from agent.database.spelling import loosely
from agent.flows import metrics
from agent.flows.context import RunContext
from agent.flows.no_tools.guesses import needs_asker
from agent.flows.no_tools.metrics.answering import answer_plan
from agent.flows.no_tools.metrics.plan import Plan, Show
from agent.flows.no_tools.metrics.readings import Readings, readings
from agent.flows.retrieving import Context, gather
from agent.llm.prompt import Masked, Prompt, system, user
from agent.masking.text import fixed, joined, text_of
from agent.metrics.request import Filter
from agent.saved.glossary import terms_in

_TASK = """\
Say in JSON what a question asks for. Examples:
How many loans were there in May? {"show":"total","metric":"loans"}
Which town has the most loans? {"show":"highest","metric":"loans","by":"town"}
List the overdue loans {"show":"rows"}
What were the fees for each genre? {"show":"total","metric":"fees","by":"genre"}
Which genre grew fastest in 2021? {"show":"growth","metric":"fees","by":"genre"}
How many maps did we lend in Leeds? {"show":"total","metric":"copies_lent","only":"Leeds"}
Why did fees drop? {"show":"why","metric":"fees"}
Which three readers paid the most fees? {"show":"highest","metric":"fees","by":"reader","limit":3}
How do fees in May compare with April? {"show":"change","metric":"fees"}
Which month had the fewest loans? {"show":"lowest","metric":"loans","by":"month"}
Fees outside Leeds {"show":"total","metric":"fees","except":"Leeds"}
Which genre earns the least in fees? {"show":"lowest","metric":"fees","by":"genre"}
Which town's loans fell the most? {"show":"decline","metric":"loans","by":"town"}
How many loans will we have this year? {"show":"forecast","metric":"loans"}"""
_MAX_READINGS = 200
_MAX_TOKENS = 120


def from_metrics(ctx: RunContext, context: Context) -> Answer | None:
    """None if no metric fits, and the model is to write SQL. `context` holds the turn that it follows up, if any."""
    if not metrics.are_defined(ctx) or needs_asker(ctx) or _uses_a_term(ctx, context.text):
        return None
    earlier = _earlier(ctx, context)
    if context.earlier and not earlier:
        return None
    found = readings(ctx, context, earlier)
    plan = _chosen(ctx, context, found) if found.plans else None
    if plan and not any(_is_left_out(plan, each) for each in plan.where):
        with suppress(BadQuery):
            return answer_plan(ctx, plan)
    return None


def is_all_about_metrics(ctx: RunContext) -> bool:
    """Whether the question has a reading as a defined metric, and no word that code has no meaning for."""
    if not (ctx.resources.databases and metrics.are_defined(ctx)):
        return False
    found = readings(ctx, gather(ctx, ctx.question.text.strip(), []), None)
    return found.names_a_metric and bool(found.plans) and not found.unknown


def _uses_a_term(ctx: RunContext, text: str) -> bool:
    """Of the glossary, such as "big order". What it means is in words, which no plan can follow."""
    defined = ctx.resources.metrics.defined().values()
    names = {loosely(name) for each in defined for name in each.names}
    return any(loosely(term) not in names for term in terms_in(ctx.glossary, text))


def _chosen(ctx: RunContext, context: Context, found: Readings) -> Plan | None:
    gate = ctx.gate
    question = gate.mask(context.text)
    if context.earlier:
        question = fixed("{} {}", gate.mask(context.earlier[-1].text), question)
    plans: dict[str, Plan] = {}
    offered: dict[str, dict[str, Any]] = {}
    for plan in found.plans[:_MAX_READINGS]:
        written = _as_json(ctx, plan)
        plans.setdefault(_key(written), plan)
        # What no plan can do is offered too, or the schema would force the model into a plan that it does not mean.
        others = [] if plan.where else [written | {"only": gate.remask(word)} for word in found.unknown]
        offered |= {_key(each): each for each in (written, *others)}
    taken = {*found.ruled_out, *(plan.show for plan in plans.values())}
    lacking = [show for show in ("rows", *get_args(Show)) if show not in taken]
    schema = {"enum": [*offered.values(), *({"show": show} for show in lacking)]}
    prompt = Prompt([system(fixed(_TASK)), user(question)], max_tokens=_MAX_TOKENS, schema=schema)
    reply = text_of(gate.ask("write_sql", lambda _: prompt, tools=False))
    try:
        # A server may ignore the schema, and its model may then write words around the JSON.
        chosen, _ = json.JSONDecoder().raw_decode(reply, max(reply.find("{"), 0))
    except (ValueError, RecursionError):
        return None
    return plans.get(_key(chosen))


def _key(written: object) -> str:
    return json.dumps(written, sort_keys=True)


def _as_json(ctx: RunContext, plan: Plan) -> dict[str, Masked | int]:
    """The schema goes to the model too, so each text in it is masked."""
    gate = ctx.gate
    names = {"show": plan.show, "metric": ", ".join(each.name for each in plan.figures), "by": ", ".join(plan.by)}
    written: dict[str, Masked | int] = {key: gate.scrub(text) for key, text in names.items() if text}
    for key, operator in (("only", "="), ("except", "!=")):
        if values := [str(value) for each in plan.where if each.operator == operator for value in each.values]:
            written[key] = joined(", ", map(gate.remask, values))
    return written | ({"limit": plan.limit} if plan.limit else {})


def _is_left_out(plan: Plan, wanted: Filter) -> bool:
    """Whether it asks for rows that the definition excludes, as for the revenue of cancelled orders."""
    tests = (test for figure in plan.figures for test in figure.select.find_all(exp.NEQ, exp.Not))
    excluded = {each.name for test in tests for each in test.find_all(exp.Literal)}
    return wanted.operator == "=" and not excluded.isdisjoint(wanted.values)


def _earlier(ctx: RunContext, context: Context) -> Plan | None:
    """What the answer that is followed up asked of its metrics. None if it was no answer of metrics."""
    drafts = [part.query for turn in context.earlier[-1:] for _, part in turn.results[:1]]
    if not drafts or not (draft := drafts[0]) or not (use := draft.metrics) or not use.names:
        return None
    slicing = use.slicing
    if draft.parameters.keys() - {TODAY} and not slicing.get("during"):
        return None  # Its period has no words to be read from again.
    try:
        figures = tuple(ctx.resources.metrics.named(name, ctx.rights).figure(ctx.rights) for name in use.names)
    except (BadQuery, Refused):
        return None
    by = (*filter(None, [slicing.get("grain")]), *slicing.get("by", ()))
    where = tuple(
        Filter(each["dimension"], tuple(each["values"]), each["op"])
        for each in slicing.get("where", ())
        if each["values"] != [None]
    )
    return Plan("total", figures, by, where, ctx.calendar.read(slicing.get("during", "")))
