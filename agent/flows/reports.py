"""An answer in the form of a report: a few lines, each of which opens to the results that it rests on."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from agent.answers.labels import plain_label
from agent.answers.parts import Words, among_narrowed, part_for
from agent.core.answer import Answer, Chart, Part, Role
from agent.core.evidence import Evidence
from agent.flows.metrics import NOT_A_METRIC, naming

_MIXED_FILTERS = "Some of these figures include rows that are usually left out. Each Query button says which."


@dataclass(frozen=True)
class Passage:
    role: Role
    text: str
    written: str = ""
    """As a model wrote it, if one did."""
    results: tuple[str, ...] = ()


def report_of(
    passages: Sequence[Passage],
    results: Mapping[str, Evidence],
    labels: Mapping[str, str] = {},
    notes: Sequence[str] = (),
    drawn: tuple[str, Chart] | None = None,
) -> Answer:
    """The first passage is the finding. `results` are all of the evidence, cited or not."""
    names, lead = list(results), passages[0]
    if drawn:
        lead = replace(lead, results=tuple(dict.fromkeys((*lead.results, drawn[0]))))
    evidence = [
        part_for(_without_words(results[name]), Words(label(results[name], labels.get(name, "")))) for name in names
    ]
    # A caveat about one point stands beside that point, or nobody could tell what it is about.
    caveats = [_caveats([results[name] for name in each.results]) for each in (lead, *passages[1:])]
    shared = [note for note, times in Counter(chain(caveats[0], *caveats)).items() if times > 1]
    # How texts were read needs no pointing at.
    themes = [results[name] for each in passages for name in each.results if results[name].draft.themes]
    shared += _caveats(themes)
    parts = [
        Part(
            text=f"{each.text} ({aside})"
            if (aside := " ".join(note for note in own if note not in shared))
            else each.text,
            written=each.written,
            role=each.role,
            cites=tuple(map(names.index, each.results)),
        )
        for each, own in zip((lead, *passages[1:]), caveats, strict=True)
    ]
    # A finding can rest on a result that it does not quote, and so on rows that the role does not see.
    narrowed = list(dict.fromkeys(table for each in results.values() for table in each.narrowed))
    cited = [results[name] for each in (lead, *passages[1:]) for name in each.results]
    finding: dict[str, object] = {
        "text": among_narrowed(narrowed, lead.text),
        "notes": tuple(dict.fromkeys(filter(None, (*notes, *shared, *_definitions(cited))))),
        "repairs": tuple(dict.fromkeys(repair for each in cited for repair in each.repairs)),
        "tables": tuple(dict.fromkeys(table for each in cited for table in each.tables)),
    }
    if drawn:
        shown = evidence[names.index(drawn[0])]
        finding |= {"table": shown.table, "told": True, "chart": drawn[1], "query": shown.query}
    return Answer(status="answered", parts=(parts[0].model_copy(update=finding), *parts[1:]), evidence=tuple(evidence))


def label(evidence: Evidence, about: str) -> str:
    plain, is_whole = plain_label(evidence)
    return f"{about.rstrip('.')}. {plain}" if about and is_whole else about or plain


def _caveats(results: Sequence[Evidence]) -> list[str]:
    notes = (
        note
        for evidence in results
        for note in (*_cut(evidence), *evidence.warnings, *evidence.notes)
        if note not in (NOT_A_METRIC, naming(evidence.metrics))
    )
    return list(dict.fromkeys(notes))


def _cut(evidence: Evidence) -> list[str]:
    table = evidence.table
    return [f"This rests on the first {len(table.rows):,} rows of a longer result."] * table.truncated


def _definitions(cited: Sequence[Evidence]) -> Iterator[str]:
    """What each result says of metrics and filters is said once, of them all."""
    defined = list(dict.fromkeys(name for evidence in cited for name in evidence.metrics))
    others = any(NOT_A_METRIC in evidence.notes for evidence in cited)
    if defined:
        yield naming(defined) + " Other figures are not defined metrics." * others
    elif others:
        yield "These figures are not defined metrics."
    if len({bool(evidence.draft.include) for evidence in cited if evidence.filters}) > 1:
        yield _MIXED_FILTERS
        return
    told: set[str] = set()
    for evidence in sorted(cited, key=lambda each: (-len(each.left_out), -len("".join(each.filters[:1])))):
        is_told = bool(evidence.left_out) and told.issuperset(evidence.left_out)
        yield from evidence.filters[is_told:]
        told.update(evidence.left_out)


def _without_words(evidence: Evidence) -> Evidence:
    """What a model wrote beside a query has passed no check."""
    if evidence.draft.approved:
        return evidence
    return replace(evidence, draft=evidence.draft.model_copy(update={"says": "", "measures": ""}))
