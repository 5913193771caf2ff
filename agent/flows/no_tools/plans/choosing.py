"""The model picks one of a question's readings, as JSON that a schema holds it to."""

import json
from contextlib import suppress

from agent.calendar.parameters import TODAY
from agent.core.answer import Answer
from agent.core.errors import BadQuery, Refused
from agent.database.spelling import loosely
from agent.flows import metrics
from agent.flows.context import RunContext
from agent.flows.no_tools.guesses import needs_asker
from agent.flows.no_tools.plans.answering import answer_plan
from agent.flows.no_tools.plans.candidates import Candidates, candidates
from agent.flows.no_tools.plans.loose import LooseWords
from agent.flows.no_tools.plans.plan import Plan
from agent.flows.no_tools.plans.reading import Reading
from agent.flows.retrieving import Context, gather
from agent.llm.prompt import Prompt, system, user
from agent.masking.text import fixed, text_of
from agent.metrics.request import Filter
from agent.saved.glossary import terms_in
from agent.text.lists import listed

_TASK = """\
Say in JSON what each question asks for.
How many loans did we make in May? {"get":"number of loans"}
Which readers live in Leeds? {"get":"readers"}
When did Ann sign up? {"get":"start date"}
How many copies of Emma remain? {"get":"inventory"}
How many maps did we lend? {"get":"copies lent"}
Who looks after the Leeds branch? {"get":"manager"}
Who works at the Leeds branch? {"get":"librarians"}
How many folks have a card? {"get":"number of readers"}
What do the librarians cost us? {"get":"total wage"}
Which genre brings in the least? {"get":"genre with the lowest fees"}
Our three best readers by fees {"get":"reader with the highest fees"}
Who joined last? {"get":"reader with the latest start date"}
Who has been a member the longest? {"get":"reader with the earliest start date"}
Which town lost the most loans? {"get":"town with the biggest drop in number of loans"}
Which genre grew fastest? {"get":"genre with the biggest rise in fees"}
Books that cost under $5 {"get":"books","where":"price < 5"}
Fees in May vs April {"get":"fees in both periods"}
How much did fees change from April to May? {"get":"fees change"}
How have loans grown? {"get":"number of loans change"}
Why did fees drop? {"get":"reason for the change in fees"}
How many loans will we have? {"get":"number of loans forecast"}
How many unpaid loans are there? {"get":"number of loans","where":"state is owing"}
How many overdue loans are there? {"get":"number of loans","only":"overdue"}"""
_MAX_READINGS = 200
_MAX_TOKENS = 120


def from_a_plan(ctx: RunContext, context: Context) -> Answer | None:
    """None if no plan fits, and the model is to write SQL. `context` holds the turn that it follows up, if any."""
    if not metrics.are_defined(ctx) or needs_asker(ctx) or _uses_a_term(ctx, context.text):
        return None
    earlier = _earlier(ctx, context)
    if context.earlier and not earlier:
        return None
    found = candidates(ctx, context, earlier)
    if found.readings and (reading := _chosen(ctx, context, found)):
        with suppress(BadQuery):
            answer = answer_plan(ctx, reading.settled())
            return answer.noting(note) if answer.results and (note := _doubt(reading, found.loose)) else answer
    return None


def is_all_about_metrics(ctx: RunContext) -> bool:
    """Whether the question names a metric, has a reading, and has no word that code has no meaning for."""
    if not (ctx.resources.databases and metrics.are_defined(ctx)):
        return False
    found = candidates(ctx, gather(ctx, ctx.question.text.strip(), []), None)
    return found.names_a_metric and bool(found.readings) and not found.loose.unknown


def _doubt(reading: Reading, loose: LooseWords) -> str:
    """For the reader, who must judge whether words that code has no meaning for were read well."""
    if not loose.unknown:
        return ""
    notes = []
    is_guessed = reading.subject.is_guess or any(word in loose.near for word in loose.unknown)
    if is_guessed:
        notes.append(f"Not every word names something in the data, so I took the question to ask for: {reading.gets}.")
    # Elsewhere, such a word may be what asks for the guess or the shape, unless it stands where a filter would.
    is_plain = not (is_guessed or reading.guessed) and reading.plan.show in ("total", "rows")
    has_guessed_filter = any(each.is_guess for each in reading.narrowing.conditions)
    if unused := loose.unknown if is_plain else () if has_guessed_filter else loose.unplaced:
        notes.append(f"No filter was applied for {listed([f'“{word}”' for word in unused], 'or')}.")
    return " ".join(notes)


def _uses_a_term(ctx: RunContext, text: str) -> bool:
    """Of the glossary, such as "big order". What it means is in words, which no plan can follow."""
    defined = ctx.resources.metrics.defined().values()
    names = {loosely(name) for each in defined for name in each.names}
    return any(loosely(term) not in names for term in terms_in(ctx.glossary, text))


def _chosen(ctx: RunContext, context: Context, found: Candidates) -> Reading | None:
    """The model is not asked if there is nothing to choose."""
    gate, readings = ctx.gate, found.readings[:_MAX_READINGS]
    shared = set.intersection(*({each.told for each in one.narrowing.conditions} for one in readings))
    meanings: dict[str, Reading | None] = {}
    for reading in sorted(readings, key=lambda each: (each.guessed, len(each.groups))):
        telling = (each for each in reading.narrowing.conditions if each.is_open and each.told not in shared)
        where = " and ".join(each.told for each in telling)
        written = {key: gate.scrub(text) for key, text in (("get", reading.gets), ("where", where)) if text}
        meanings.setdefault(_key(written), reading)
        # What no plan can do is offered too, or the schema would force the model into a plan that it does not mean.
        meanings |= {_key(written | {"only": gate.remask(word)}): None for word in found.loose.unplaced if not where}
    if len(meanings) == 1:
        return next(iter(meanings.values()))
    question = gate.mask(context.text)
    if context.earlier:
        question = fixed("{} {}", gate.mask(context.earlier[-1].text), question)
    schema = {"enum": list(map(json.loads, meanings))}
    prompt = Prompt([system(fixed(_TASK)), user(question)], max_tokens=_MAX_TOKENS, schema=schema)
    reply = text_of(gate.ask("write_sql", lambda _: prompt, tools=False))
    try:
        # A server may ignore the schema, and its model may then write words around the JSON.
        chosen, _ = json.JSONDecoder().raw_decode(reply, max(reply.find("{"), 0))
    except (ValueError, RecursionError):
        return None
    return meanings.get(_key(chosen))


def _key(written: object) -> str:
    return json.dumps(written)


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
