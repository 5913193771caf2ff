"""Telling a model what the index proposes for a typed name, without showing it a value that it may not see."""

from collections.abc import Collection, Sequence

from agent.database.checked import CheckedQuery
from agent.database.schema import ColumnId
from agent.entities.literals.filters import filters
from agent.entities.outcomes import Candidate, Unmatched
from agent.flows.context import RunContext
from agent.flows.filtering import kept_first
from agent.llm.prompt import Masked
from agent.masking.placeholders import PLACEHOLDER
from agent.masking.text import fixed, joined


def is_withheld(ctx: RunContext, columns: Collection[ColumnId]) -> bool:
    """Whether a model must not see what these columns hold."""
    return not ctx.shows_rows or (ctx.gate.masking and ctx.resources.personal.shows(frozenset(columns)))


def gives_away(ctx: RunContext, written: str) -> bool:
    """Whether a model's words, once unmasked, hold a value that is masked only where its placeholder is known.

    Such words must not come back as a person's: as a colleague's question, or as a title in another thread.
    """
    values = [ctx.gate.placeholders[each] for each in PLACEHOLDER.findall(written) if each in ctx.gate.placeholders]
    elsewhere = ctx.resources.new_gate().mask(ctx.gate.unmask(written)) if values else ""
    return any(value in elsewhere for value in values)


def hint(ctx: RunContext, typed: str, candidates: Sequence[Candidate]) -> Masked:
    places: dict[Masked, list[Masked]] = {}
    candidates = [each for each in candidates if not _is_deprecated(ctx, each.columns[0])] or candidates
    sure = [candidate for candidate in candidates if candidate.sure]
    for candidate in sure or kept_first(ctx, candidates):
        if not is_withheld(ctx, candidate.columns):
            doubt = "" if candidate.sure else " (similar in meaning)" if candidate.by_meaning else " (near miss)"
            told = ctx.gate.scrub(f"{candidate.value!r}{doubt}")
        elif typed.casefold() in (part.strip().casefold() for part in (candidate.value, *candidate.parts)):
            told = fixed("is stored")
        else:
            told = fixed("resembles a stored value (compare it as typed)")
        places.setdefault(told, []).append(_place(ctx, candidate.columns))
    lines = [fixed("{} in {}", told, joined(", ", dict.fromkeys(columns))) for told, columns in places.items()]
    if not sure and len(lines) > 1:
        # A model would take the few that it is shown for all that there are.
        lines.append(fixed("there may be more, so unless one is clearly meant, compare it as typed"))
    return fixed("{}: {}", ctx.gate.remask(typed), joined("; ", lines) or fixed("no stored value is like it"))


def _is_deprecated(ctx: RunContext, column: ColumnId) -> bool:
    table = ctx.resources.databases[column.table.database].schema(ctx.rights).by_id.get(column.table)
    return bool(table and table.deprecated)


def unmatched_names(ctx: RunContext, names: Sequence[Unmatched]) -> Masked:
    return joined("\n", (_unmatched(ctx, name) for name in names))


def _unmatched(ctx: RunContext, name: Unmatched) -> Masked:
    withheld, place = is_withheld(ctx, name.columns), _place(ctx, name.columns)
    typed = mask_name(ctx, name.typed, name.columns) if withheld else ctx.gate.remask(name.typed)
    if any(value.strip().casefold() == name.typed.casefold() for value in name.nearest):
        return fixed("'{}' fits {} rows of {}.", typed, name.total, place)
    nearest = [mask_name(ctx, value, name.columns) for value in name.nearest if ctx.shows_rows]
    told = fixed(" Nearest, of {}: '{}'.", name.total, joined("', '", nearest)) if nearest else fixed("")
    return fixed("'{}' is not stored in {}.{}", typed, place, told)


def mask_name(ctx: RunContext, value: str, columns: Collection[ColumnId]) -> Masked:
    kind = next(filter(None, map(ctx.resources.personal.kind, columns)), None)
    return ctx.gate.mask_value(value, kind) if kind else ctx.gate.scrub(value)


def mask_query(ctx: RunContext, query: CheckedQuery, names: Collection[str], *, own: bool = False) -> Masked:
    """`names` are the stored ones that it filters on. Repair or a pick may have taken them from a row."""
    computed = (one for one in filters(query, ctx.resources.databases[query.database]) if one.first.computed)
    hidden = [text for one in computed if is_withheld(ctx, one.origins) for text in (*one.members, *one.first.texts)]
    return ctx.gate.mask_strings(ctx.gate.mask_sql(query, own=own), hidden if ctx.shows_rows else [*hidden, *names])


def _place(ctx: RunContext, columns: Sequence[ColumnId]) -> Masked:
    return ctx.gate.scrub(f"{columns[0].table.label}.{' + '.join(column.name for column in columns)}")
