"""A tie at the limit: "the top seller" when three sold the same."""

from collections.abc import Iterator

from sqlglot import exp

from agent.core.table import Cell, ResultTable
from agent.lint.linter import Linter, rows_of
from agent.sql.lineage import definitions, result_position, unaliased
from agent.sql.nodes import conjuncts, own_columns, ref, row_limit

_MAX_COUNTED = 50


def ties(linter: Linter, table: ResultTable) -> Iterator[str]:
    top = linter.query.tree.unnest()
    for query in linter.query.find_all(exp.Select, exp.SetOperation):
        limit = row_limit(query)
        if not limit or not query.args.get("order") or (query is top and len(table.rows) < limit):
            continue
        if isinstance(query.parent, exp.Exists):
            continue
        options = query.args["limit"].args.get("limit_options")
        if (options and (options.args.get("with_ties") or options.args.get("percent"))) or _has_no_ties(linter, query):
            continue
        if others := _tied_beyond(linter, query, limit):
            yield _told(others, limit, shown=query is top)
    if others := _tied_at_extreme(linter, top):
        yield _told(others, 1, shown=True)
    for comparison in linter.query.find_all(exp.EQ, exp.LTE, exp.LT):
        if others := _tied_row_numbers(linter, comparison):
            rows = "row ties" if others == 1 else "rows tie"
            yield f"This rests on a ranking with a tie: {others:,} more {rows} with one that was used."


def _told(others: int, limit: int, shown: bool) -> str:
    count = f"At least {others}" if others >= _MAX_COUNTED else str(others)
    rows = "more row ties" if others == 1 else "more rows tie"
    if not shown:
        return f"This rests on a ranking with a tie: {count.lower()} {rows} with the last one that was used."
    # A report may quote only some of the rows, so the place is given by its number.
    place = "with this one" if limit == 1 else f"for the last of the {limit:,} places"
    return f"{count} {rows} {place}, and {'is' if others == 1 else 'are'} left out."


def _tied_at_extreme(linter: Linter, query: exp.Expr) -> int:
    """SQLite answers `SELECT title, MAX(length)` with one of the longest, as a limit of one would."""
    if not isinstance(query, exp.Select):
        return 0
    [block] = linter.blocks.branches(query)
    if block.groups or len(set(block.aggregates)) != 1 or block.aggregates[0].key not in ("max", "min"):
        return 0
    labels = [item.unalias().copy() for item in query.selects if own_columns(item) and not item.find(exp.AggFunc)]
    if not labels:
        return 0
    extreme = block.aggregates[0]
    at_extreme = exp.paren(extreme.this).eq(rows_of(query).select(extreme.copy(), append=False).subquery())
    probe = rows_of(query).select(*labels, append=False).distinct().where(at_extreme)
    return max(0, len(linter.probe(probe.limit(1 + _MAX_COUNTED), query) or ()) - 1)


def _tied_row_numbers(linter: Linter, comparison: exp.Expr) -> int:
    """`ROW_NUMBER() ... <= 3` is a limit too. The rows that it cuts and RANK() would keep are tied."""
    subject = comparison.this
    windows = definitions(subject) if isinstance(subject, exp.Column) else [subject]
    window = next((w for w in windows if isinstance(w, exp.Window) and isinstance(w.this, exp.RowNumber)), None)
    select = window.parent_select if window else None
    if window is None or select is None or not window.args.get("order") or not comparison.expression.is_int:
        return 0
    block = linter.blocks.around(comparison)
    if block is None:
        return 0
    qualify = conjuncts(block.select.args.get("qualify"))
    if not any(condition is comparison for condition in (*block.conditions, *qualify)):
        return 0
    # A tie among rows that the query goes on to drop is no part of its result.
    others = [one for one in (qualify if block.select is select else block.conditions) if one is not comparison]
    others = [one for one in others if not any(one is left.parent for left, _ in block.equalities)]
    name = ref(subject).source
    direct = name in block.sources and [one.select for one in block.sources[name].branches] == [select]
    if block.select is not select and not direct:
        return 0
    if any(not direct or block.sources_in(one) != {name} for one in others):
        return 0
    limit = int(comparison.expression.to_py()) - isinstance(comparison, exp.LT)
    rank = window.copy()
    rank.set("this", exp.Rank())
    ranked = select.select(window.as_("row_place"), rank.as_("shared_place"))
    for clause in ("with_", "qualify", "order", "limit", "offset"):
        ranked.set(clause, None)
    alias = subject.args["table"].copy() if direct else exp.to_identifier("ranked")
    probe = exp.select("COUNT(*)").from_(ranked.subquery(alias)).where(*(one.copy() for one in others))
    rows = linter.probe(probe.where(f"shared_place <= {limit} AND row_place > {limit}"), select)
    return int(str(rows[0][0])) if rows else 0


def _has_no_ties(linter: Linter, query: exp.Query) -> bool:
    """Whether the rows cannot tie, or would look the same if they did."""
    if query.args["order"].find(exp.Rand):
        return True
    if not isinstance(query, exp.Select):
        return False
    [block] = linter.blocks.branches(query)
    keys = [block.meaning(ordered.this) for ordered in query.args["order"].expressions]
    if all(item.unalias() in keys for item in query.selects):
        return True
    if block.summarises:
        return all(group in keys for group in block.groups)
    return block.determined(columns=keys) >= set(block.sources)


def _tied_beyond(linter: Linter, query: exp.Query, limit: int) -> int:
    """Reads on from the last row that the limit lets through, with the sort keys beside each row."""
    offset = query.args.get("offset")
    if offset and not offset.expression.is_int:
        return 0
    probe = query.copy()
    probe.set("with_", None)
    width, positions = len(probe.selects), []
    for ordered in query.args["order"].expressions:
        key = ordered.this
        if (position := result_position(key, query)) is not None:
            positions.append(position)
        elif isinstance(probe, exp.Select):
            spelled_out = key.transform(lambda node: unaliased(node).copy() if isinstance(node, exp.Column) else node)
            positions.append(len(probe.selects))
            probe.select(spelled_out.as_(f"sort_key_{len(positions)}"), copy=False)
        else:
            return 0
    skipped = int(offset.expression.name) if offset else 0
    # All the rows are read again, since the database may order tied rows differently this time.
    rows = linter.probe(probe.limit(limit + _MAX_COUNTED).offset(skipped), query) or ()
    if len(rows) <= limit:
        return 0
    keys = [[rounded(row[position]) for position in positions] for row in rows]
    tied = [row[:width] for row, key in zip(rows, keys, strict=True) if key == keys[limit - 1]]
    return keys[limit:].count(keys[limit - 1]) if any(row != tied[0] for row in tied) else 0


def rounded(cell: Cell) -> Cell:
    """Equal sums of floats can differ in their last digits."""
    return float(f"{cell:.12g}") if isinstance(cell, float) else cell
