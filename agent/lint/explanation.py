"""The reply to "How did you work that out?", made from the query alone."""

from datetime import date

from sqlglot import exp

from agent.database.checked import CheckedQuery
from agent.lint.blocks import Block, Blocks
from agent.lint.linter import unless_broken
from agent.lint.measure import figures, filters
from agent.lint.wording import Wording
from agent.sql.nodes import row_limit
from agent.text.formats import phrase
from agent.text.lists import listed

_COMBINED = {
    "union": "I put the rows of {} lists together.",
    "intersect": "I kept only the rows that are in all {} lists.",
    "except": "Of {} lists, I kept the rows that are only in the first.",
}


def explain(query: CheckedQuery, today: date | None = None) -> str:
    return unless_broken(lambda: _explain(query, today), f"I ran this query: {query.sql}")


def _explain(query: CheckedQuery, today: date | None) -> str:
    wording = Wording(Blocks(query), today)
    top = query.tree.unnest()
    branches = wording.blocks.branches(top)
    sentences = [_reading(wording)]
    if isinstance(top, exp.SetOperation):
        sentences.append(_COMBINED[top.key].format(len(branches)))
        sentences += [f"List {number} is {wording.value(b.select)}." for number, b in enumerate(branches, 1)]
    elif branches:
        if kept := filters(query, today):
            sentences.append(f"I kept the rows where {' and '.join(kept)}.")
        sentences += _result(wording, branches[0])
    if query.narrowed:
        sentences.append(f"Your role sees only some of the {listed([phrase(t.name) for t in query.narrowed])}.")
    return " ".join(sentences)


def _reading(wording: Wording) -> str:
    query = wording.blocks.query
    if not query.tables:
        return "I read no table."
    blocks = wording.blocks.feeding()
    keys = [
        " = ".join(dict.fromkeys(phrase(source.name) for column in pair if (source := query.source(column))))
        for block in blocks
        for pair in block.equalities
    ]
    tables = f"the {listed([phrase(table.name) for table in query.tables])} table{'s' * (len(query.tables) > 1)}"
    matched = f", matched on {listed(list(dict.fromkeys(filter(None, keys))))}" if any(keys) else ""
    outer = ", keeping rows that have no match" if any(join.side for block in blocks for join in block.joins) else ""
    return f"I read {tables}{matched}{outer}."


def _result(wording: Wording, block: Block) -> list[str]:
    if calculated := figures(wording):
        sentences = [f"I worked out the {listed(calculated)}."]
    else:
        shown = listed(list(dict.fromkeys(wording.value(item) for item in block.select.selects)))
        once = ", without repeats" if block.select.args.get("distinct") else ""
        sentences = [f"I took the {shown}{f', once per {wording.groups(block)}' if block.groups else once}."]
    order, limit = wording.order(block), row_limit(block.select)
    skipped = f" after skipping {offset.expression.name}" if (offset := block.select.args.get("offset")) else ""
    cut = f"kept the first {'row' if limit == 1 else f'{limit:,} rows'}{skipped}" if limit else ""
    if steps := [step for step in (order and f"sorted by {order}", cut) if step]:
        sentences.append(f"Then I {' and '.join(steps)}.")
    return sentences
