"""One query's result as a part of an answer."""

import re
from collections.abc import Iterator
from functools import partial

from agent.answers.caption import caption
from agent.answers.charts import chart_for, needs, wants_chart
from agent.answers.slots import fill, guesses_absence, guesses_direction, has_slots, without_verdict
from agent.core.answer import Chart, Draft, Part
from agent.core.question import SHOWN_ROWS
from agent.core.table import ResultTable
from agent.flows.context import RunContext
from agent.flows.queries import PreparedQuery
from agent.lint.disclosures import disclose
from agent.lint.measure import filters, measured
from agent.text.figures import is_grounded
from agent.text.formats import is_number, phrase, show
from agent.text.inflection import plural, singular
from agent.text.lists import listed

_PLAIN_OPENING = re.compile(r"(?:The|There|Here|We|You|Your|Our|It|No|Nothing|Some|For|In|Yes)\b(?! [A-Z])")


def part_for(ctx: RunContext, ready: PreparedQuery, table: ResultTable) -> Part:
    query, draft = ready.query, _with_true_words(ctx, ready, table)
    conditions = filters(query, ctx.today)
    if _is_empty(table):
        text, told = draft.if_empty or _nothing_found(table, conditions), True
    else:
        person_columns = ctx.resources.names.person_columns
        text, told = _from_sentence(draft, table) or caption(query, table, ready.subjects, conditions, person_columns)
    if query.narrowed:
        text = among(listed([plural(phrase(each.name)) for each in query.narrowed]), text)
    chart = _chart(draft, table)
    return Part(
        text=text,
        notes=tuple(dict.fromkeys(note for note in _notes(ctx, ready, draft, table, chart) if _adds_to(text, note))),
        table=table,
        told=told,
        chart=chart,
        query=draft,
        repairs=ready.repairs,
        subjects=ready.subjects,
        tables=tuple(each.label for each in query.tables),
        filters=conditions,
        seconds=ready.seconds,
    )


def among(rows: str, sentence: str) -> str:
    """Says first that a role narrowed the rows, so that a count cannot be read as the company's."""
    if _PLAIN_OPENING.match(sentence):
        return f"Among the {rows} that your role may see, {sentence[0].lower()}{sentence[1:]}"
    return f"Among the {rows} that your role may see: {sentence}"


def _adds_to(text: str, note: str) -> bool:
    """A note that only names what the sentence has counted does not."""
    repeated = re.fullmatch(r"Number of ([\w ]+)\.", note.replace(", by ", " by "))
    return bool(note) and not (repeated and repeated[1].casefold() in text.casefold())


def _with_true_words(ctx: RunContext, ready: PreparedQuery, table: ResultTable) -> Draft:
    """The draft as it ran: names repaired, and a model's words dropped if they claim what only a result can know."""
    draft = ready.draft
    words = {"says": draft.says, "if_empty": draft.if_empty}
    if not draft.verified and not draft.parameters and not ctx.question.drafts:
        words["says"] = without_verdict(draft.says)
        negative = any(is_number(cell) and cell < 0 for row in table.rows[:1] for cell in row)
        blind = not ctx.previews
        one_row = len(table.rows) == 1
        if (guesses_direction(draft.says) and (blind or (negative and one_row))) or (
            blind and one_row and guesses_absence(words["says"])
        ):
            words["says"] = ""
        words = {name: text if is_grounded(text, _evidence(ctx, ready, table)) else "" for name, text in words.items()}
    for repair in ready.repairs:
        words = {name: _renamed(text, repair.mention, repair.value) for name, text in words.items()}
    if has_slots(words["if_empty"]):
        words["if_empty"] = ""
    return draft.model_copy(update={**words, "sql": ready.query.sql, "database": ready.query.database})


def _evidence(ctx: RunContext, ready: PreparedQuery, table: ResultTable) -> Iterator[str]:
    yield from (ctx.question.text, ready.query.sql, *ctx.previews)
    yield from (turn.text for turn in ctx.history)
    for row in table.rows[:SHOWN_ROWS]:
        yield from map(show, row, table.headings)


def _renamed(text: str, mention: str, value: str) -> str:
    if has_slots(value) or re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text):
        return text
    return re.sub(rf"(?i)(?<![\w{{]){re.escape(mention)}(?![\w}}|])", lambda _: value, text)


def _is_empty(table: ResultTable) -> bool:
    return len(table.rows) <= 1 and all(cell is None for row in table.rows for cell in row) and not table.truncated


def _nothing_found(table: ResultTable, conditions: tuple[str, ...]) -> str:
    where = f" where {' and '.join(conditions)}" if conditions else ""
    if table.rows:
        names = [phrase(name).removesuffix(" name") for name in table.names]
        readable = all(re.fullmatch(r"[\w ]{2,}", name) for name in names)
        verb = "are" if readable and singular(names[0]) != names[0] else "is"
        return f"There {verb} no {listed(names, 'or') if readable else 'value'} on record{where}."
    return f"I found nothing{where}."


def _from_sentence(draft: Draft, table: ResultTable) -> tuple[str, bool] | None:
    says = draft.says
    for blank, value in draft.blanks.items():
        if blank not in table.names and not has_slots(value):
            says = says.replace(f"{{{blank}}}", value)
    if not says:
        return None
    one_row = len(table.rows) == 1 and not table.truncated
    if has_slots(says):
        filled = fill(says, table) if one_row else None
        return filled and (filled[0], filled[1] >= set(table.names))
    if one_row and len(table.headings) == 1 and len(value := show(table.rows[0][0], table.headings[0])) <= 200:
        return f"{says.rstrip('.: ')}: {value}", True
    return says, False


def _chart(draft: Draft, table: ResultTable) -> Chart | None:
    return chart_for(table, draft.chart) if draft.chart or wants_chart(table) else None


def _notes(
    ctx: RunContext, ready: PreparedQuery, draft: Draft, table: ResultTable, chart: Chart | None
) -> Iterator[str]:
    database = ctx.resources.databases[ready.query.database]
    date_range = partial(ctx.resources.retriever.date_range, rights=ctx.rights)
    if table.truncated:
        yield f"The result was cut: these are its first {len(table.rows):,} rows. Add a filter to see the rest."
    yield from (fault.for_reader for fault in ready.faults)
    yield from ready.notes
    if draft.chart and not chart:
        yield f"I drew no {draft.chart} chart, which needs {needs(draft.chart)}."
    # An analyst's own SQL needs no telling back, and should cost the database one query.
    if draft.says or draft.verified or not ctx.question.drafts:
        yield from disclose(ready.query, table, database, date_range, ctx.today)
        yield measured(ready.query, database, date_range, ctx.today)
