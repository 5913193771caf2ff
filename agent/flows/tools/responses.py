"""What a model is shown of a query's outcome: the masked rows, and what code noticed."""

from collections.abc import Iterator
from decimal import Decimal

from agent.answers.references import identifiers
from agent.core.evidence import Evidence
from agent.core.table import Cell, Row
from agent.database.schema import ColumnId
from agent.entities.outcomes import Candidate, Mention, Unmatched
from agent.flows.context import RunContext
from agent.flows.hints import is_withheld, unmatched_names
from agent.flows.queries import AmbiguousName, Outcome, QueryFailure, to_mend
from agent.llm.prompt import Masked
from agent.masking.text import clipped, fixed, joined, quoted
from agent.text.formats import is_number

MAX_ROWS = 36
_MAX_PLACES = 6
_MAX_CELLS = 400
_MAX_CELL_LENGTH = 80
_MAX_TEXT_LENGTH = 240


def report(ctx: RunContext, outcome: Outcome) -> Masked:
    """From here on, the outcome counts when it is decided who may read the reply."""
    if isinstance(outcome, QueryFailure):
        return ctx.gate.mask_error(outcome.error, outcome.query)
    if isinstance(outcome, AmbiguousName):
        ctx.seen.append(outcome.draft)
        return fixed("It did not run. {}", _names(ctx, outcome.about.unmatched))
    evidence = outcome.evidence
    assert evidence is not None, "only queries that have run are reported"
    ctx.seen.append(evidence.draft)
    noticed = [*_noticed(ctx, evidence), _names(ctx, outcome.unmatched)]
    if outcome.unmatched and not (evidence.found_nothing or evidence.draft.exact):
        noticed.append(fixed("The reader is told under your reply which names are not covered, so do not repeat it."))
    if faults := to_mend(ctx, outcome):
        noticed += (*faults, fixed("Unless you use a mended query instead, the reader gets a warning."))
    return joined("\n", (show_result(ctx, evidence), *noticed))


def show_result(ctx: RunContext, evidence: Evidence, rows: int = MAX_ROWS) -> Masked:
    """Under a name by which the model's words can refer to it."""
    name, table = ctx.gate.scrub(ctx.name_result(evidence)), evidence.table
    columns = joined(" | ", (ctx.gate.remask(each) for each in identifiers(table.names)))
    body = _rows(ctx, evidence, rows) if ctx.shows_rows or not table.rows else [fixed("(You may not see the rows.)")]
    ending = fixed("(More rows follow.)") if table.truncated else fixed("") if table.rows else fixed("(No rows.)")
    return fixed('<result name="{}">\n{}\n</result>', name, quoted(joined("\n", (columns, *body, ending))))


def _rows(ctx: RunContext, evidence: Evidence, most: int) -> list[Masked]:
    """Of a long result, the first rows and the last: a ranking has its finding at one end, and a trend at the other."""
    table = evidence.table
    count, most = len(table.rows), min(most, max(3, _MAX_CELLS // len(table.headings)))
    tail = most // 3 if count > most and not table.truncated else 0
    places = [*range(min(count, most - tail)), *range(count - tail, count)]
    shown = table.model_copy(update={"rows": tuple(_legible(evidence, table.rows[place]) for place in places)})
    lengths, lines = [_MAX_TEXT_LENGTH if each.prose else _MAX_CELL_LENGTH for each in table.headings], []
    for place, row in zip(places, ctx.gate.mask_table(shown), strict=True):
        cells = joined(" | ", (clipped(cell, room) or fixed("''") for cell, room in zip(row, lengths, strict=True)))
        lines.append(fixed("[{}] {}", place + 1, cells) if count > 1 else cells)
    if count > most:
        lines.insert(most - tail, fixed("…"))
    return lines


def _legible(evidence: Evidence, row: Row) -> Row:
    headings = evidence.table.headings
    return tuple(
        _figure(cell, at in evidence.totals) if is_number(cell) and not heading.personal else cell
        for at, (cell, heading) in enumerate(zip(row, headings, strict=True))
    )


def _figure(number: int | float | Decimal, is_total: bool) -> Cell:
    """A long run of digits is masked, as it may be somebody's number. A total is not one, and gets separators."""
    size = abs(float(number))
    if len(str(number).partition(".")[2]) > _MAX_PLACES:  # Some engines divide to twenty, which only cost tokens.
        number = round(float(number), _MAX_PLACES) if size >= 1 else float(f"{number:.{_MAX_PLACES}g}")
    return f"{number:,}" if is_total and size >= 1e8 else number


def _noticed(ctx: RunContext, evidence: Evidence) -> Iterator[Masked]:
    if evidence.narrowed and (evidence.found_nothing if ctx.shows_rows else not evidence.table.rows):
        yield fixed("The asker's role sees only some rows, so there may be others that they may not see.")
    yield from (fixed("The reader is told: {}", ctx.gate.mask(note)) for note in evidence.filters)
    if evidence.periods:
        yield fixed("Dates used: {}.", ctx.gate.scrub("; ".join(evidence.periods)))
    if evidence.draft.measures and not evidence.draft.approved:
        yield fixed("The reader is told: {}", ctx.gate.remask(evidence.draft.measures))
    if not ctx.shows_rows:
        return
    for repair in evidence.repairs:
        table = next(
            (
                each.id
                for each in ctx.resources.databases[evidence.draft.database].schema(ctx.rights).tables
                if each.id.label == repair.table
            ),
            None,
        )
        open_value = table is not None and not is_withheld(ctx, [ColumnId(table, name) for name in repair.columns])
        value = ctx.gate.scrub(repair.value) if open_value else ctx.gate.mask_value(repair.value, "name")
        yield fixed("'{}' was read as '{}', and the reader is told.", ctx.gate.remask(repair.mention), value)
    for warning in evidence.warnings:
        yield fixed("The reader is also told: {}", ctx.gate.scrub(warning))


def _names(ctx: RunContext, names: tuple[Unmatched, ...]) -> Masked:
    """A value that the model then picks is disclosed like any other repair."""
    for name in names:
        if name.nearest:
            candidates = tuple(Candidate(value, name.columns, score=0, parts=(value,)) for value in name.nearest)
            ctx.mentions.append(Mention(name.typed, 0, len(name.typed), candidates))
    return unmatched_names(ctx, names)
