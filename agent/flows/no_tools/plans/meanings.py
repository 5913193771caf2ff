"""The tables, columns and metrics that are close in meaning to words which name none, as salary is to "payroll"."""

from collections.abc import Sequence

from agent.core.errors import SetupError, Unavailable
from agent.database.schema import Table
from agent.flows.context import RunContext
from agent.metrics.dimensions import KEY_WORD
from agent.metrics.metric import Metric
from agent.text.formats import phrase, table_phrase

_CLOSE = 0.54
"""Below this, the local embedder finds a column for any verb."""
_MAX_NAMES = 200


def near_names(
    ctx: RunContext, words: Sequence[str], tables: Sequence[Table], metrics: Sequence[Metric]
) -> dict[str, list[str]]:
    """By word, the closest first. Empty without an embedder."""
    if not (words and ctx.gate.embedder):
        return {}
    names = [*(phrase(each.name) for each in metrics), *(table_phrase(each.id.name) for each in tables)]
    names += [phrase(one.name) for table in tables for one in table.columns if not KEY_WORD.search(one.name)]
    names = list(dict.fromkeys(names))[:_MAX_NAMES]
    try:
        vectors = ctx.gate.embedder.embed([*words, *names])
    except (SetupError, Unavailable):
        return {}
    found = {
        word: [names[at] for at in scores.argsort()[::-1] if scores[at] >= _CLOSE]
        for word, scores in zip(words, vectors[: len(words)] @ vectors[len(words) :].T, strict=True)
    }
    return {word: near for word, near in found.items() if near}
