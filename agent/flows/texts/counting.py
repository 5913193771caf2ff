"""The themes as a table, and what its reader must be told. Every figure here is counted by code."""

from collections.abc import Iterator, Sequence

from agent.core.table import Cell, Heading, ResultTable, Row
from agent.flows.texts.drawing import MAX_TEXT_LENGTH, Group
from agent.flows.texts.labelling import Labelled
from agent.flows.texts.sample import Text
from agent.text.formats import show
from agent.text.inflection import counted
from agent.text.words import words

_MAX_LABEL_LENGTH = 28


def table_of(groups: Sequence[Group], texts: Sequence[Text], labelled: Labelled, grouped: bool) -> ResultTable:
    """A count and a share for each group. The themes that are commonest in any one group come first."""
    sizes = _counts(groups, texts)

    def row(name: str, members: Sequence[Text], quote: Cell) -> Row:
        counts = zip(_counts(groups, members), sizes, strict=True)
        return (name, *(cell for count, size in counts for cell in (count, round(count / size, 3))), quote)

    def commonness(members: Sequence[Text]) -> float:
        return max(count / size for count, size in zip(_counts(groups, members), sizes, strict=True))

    themes = sorted(labelled.themes, key=lambda theme: (-commonness(theme.texts), theme.name))
    rows = [row(theme.name, theme.texts, theme.quote or None) for theme in themes]
    rest = (("None of these", labelled.others), ("Not labelled", labelled.skipped))
    rows += [row(name, members, None) for name, members in rest if members]
    headings = [Heading(name="theme", personal=False)]
    for group, size, ending in zip(groups, sizes, _endings(groups) if grouped else [""], strict=True):
        sample = size if size < group.total else 0
        headings += (
            Heading(name=f"{'sampled' if sample else 'texts'}{ending}", personal=False, sample=sample),
            Heading(name=f"share{ending}", format="fraction", personal=False),
        )
    return ResultTable(headings=(*headings, Heading(name="quote", prose=True)), rows=tuple(rows))


def caveats(groups: Sequence[Group], texts: Sequence[Text], grouped: bool, blanks: int) -> Iterator[str]:
    sizes = _counts(groups, texts)
    read = [
        (f"a random sample of {size:,} of {group.total:,} texts" if size < group.total else _all(size))
        + (f" ({_label(group)[:_MAX_LABEL_LENGTH]})" if grouped else "")
        for group, size in zip(groups, sizes, strict=True)
    ]
    yield f"A model gave one theme each to {' and '.join(read)}. Another reading may group them differently."
    if blanks:
        yield f"{counted(blanks, 'further row')} {'has' if blanks == 1 else 'have'} no text."
    if samples := [size for group, size in zip(groups, sizes, strict=True) if size < group.total]:
        # Half of the 95% interval of a share, where that is widest.
        margin = max(1, round(98 / min(samples) ** 0.5))
        yield f"Counts in a sample are not totals, and its shares may be off by about {counted(margin, 'point')}."
    if cut := sum(text.rows.total() for text in texts if text.is_cut):
        yield f"Of {counted(cut, 'long text')}, only the first {MAX_TEXT_LENGTH} characters were read."


def _all(size: int) -> str:
    return f"all {size:,} texts" if size > 1 else "the only text"


def _counts(groups: Sequence[Group], texts: Sequence[Text]) -> list[int]:
    return [sum(text.rows[at] for text in texts) for at in range(len(groups))]


def _label(group: Group) -> str:
    return "none" if group.label is None else " ".join(show(group.label, Heading(name="")).split())


def _endings(groups: Sequence[Group]) -> list[str]:
    """What each group's columns are told apart by."""
    labels = ["_".join(words(each))[:_MAX_LABEL_LENGTH].rstrip("_") or "blank" for each in map(_label, groups)]
    return [f"_{each}" if labels.count(each) == 1 else f"_{each}_{at}" for at, each in enumerate(labels, start=1)]
