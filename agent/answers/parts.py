"""One result, and the words for it, as a part of an answer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agent.answers.charts import chart_for, left_out, needs, wants_chart
from agent.answers.checks import check_foresight, check_placing, check_ranking
from agent.answers.labels import plain_label
from agent.answers.outlooks import landing
from agent.answers.references import Resolver, Unfit
from agent.answers.sentences import Sentence, fill, has_slots
from agent.core.answer import Chart, NameMatch, Part
from agent.core.evidence import Evidence
from agent.text.formats import phrase, show, table_phrase
from agent.text.inflection import is_plural_of, plural
from agent.text.lists import listed


@dataclass(frozen=True)
class Words:
    text: str
    told: bool = False
    """They hold the whole result."""


def words_of(sentence: Sentence, name: str, evidence: Evidence) -> Words:
    """A cell counts as told if the sentence gives it, or gives the one value that its whole column holds."""
    table = evidence.table
    told = {place[1:] for place in sentence.told if place.result == name}
    given = {column for _, column in told}
    same = {column for column in given if all(row[column] == table.rows[0][column] for row in table.rows)}
    cells = {
        (row, column) for row in range(len(table.rows)) for column in range(len(table.headings)) if column not in same
    }
    # "There are none" leaves nothing for a table of one zero to add.
    nothing = evidence.is_empty or (evidence.found_nothing and len(table.headings) == 1)
    return Words(sentence.text, nothing or (cells <= told and not table.truncated))


def stored_words(evidence: Evidence) -> Words:
    """With no model at hand: the sentence that came with the query if it fits this result, else a plain label."""
    draft, table = evidence.draft, evidence.table
    says = draft.says
    for blank, value in draft.blanks.items():
        if blank not in table.names and not has_slots(value):
            says = says.replace(f"{{{blank}}}", value)
    if not says or evidence.is_empty:
        return Words(*plain_label(evidence))
    if not has_slots(says) and len(table.rows) == len(table.headings) == 1 and not table.truncated:
        value = show(table.rows[0][0], table.headings[0])
        return Words(f"{says.rstrip('.: ')}: {value}", told=True) if len(value) <= 200 else Words(says)
    results = {"own": evidence}
    try:
        sentence = fill(says, Resolver(results, ["own"]))
        check_placing(sentence, results)
        # An analyst answers for how their own sentence reads with a zero, a one or a loss.
        is_a_models = draft.today and sentence.slots and not (draft.verified or draft.approved)
        (check_foresight if is_a_models else check_ranking)(sentence, results)
    except Unfit:
        return Words(*plain_label(evidence))
    return words_of(sentence, "own", evidence)


def renamed(text: str, repairs: Sequence[NameMatch]) -> str:
    """With each stored name in the place of the one that was typed."""
    text = as_stored(text, [repair.value for repair in repairs])
    mentions = [repair.mention for repair in repairs]
    for repair in repairs:
        # A code, such as FR for France, reads worse than what was typed.
        is_code = repair.value.isupper() and len(repair.value) <= 3
        is_plural = any(is_plural_of(repair.mention, each) for each in (repair.value, *repair.value.split()))
        if mentions.count(repair.mention) == 1 and not is_code and not is_plural:
            text = replaced(text, repair.mention, repair.value)
    return text


def as_stored(text: str, names: Sequence[str]) -> str:
    """A masked word comes back in the asker's case, also where it is a part of one of these longer names."""
    for name in names:
        text = replaced(text, name, name) if " " in name else text
    return text


def holds_name(text: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None


def replaced(text: str, typed: str, stored: str) -> str:
    """References are left alone."""
    if has_slots(stored) or holds_name(text, stored):
        return text
    return re.sub(rf"(?i)(?<!\w){re.escape(typed)}(?!\w)(?![^{{}}]*\}})", lambda _: stored, text)


def part_for(evidence: Evidence, words: Words, *, written: str = "", notes: Sequence[str] = ()) -> Part:
    draft, table = evidence.draft, evidence.table
    said = (words.text, evidence.summary * _gives_the_forecast(words.text, evidence))
    chart = chart_for(table, draft.chart) if draft.chart or (wants_chart(table) and not words.told) else None
    return Part(
        text=among_narrowed(evidence.narrowed, words.text),
        written=written,
        notes=tuple(dict.fromkeys(note for note in (*notes, *_notes(evidence, chart)) if note and note not in said)),
        table=table,
        told=words.told,
        chart=chart,
        query=draft,
        repairs=evidence.repairs,
        subjects=evidence.subjects,
        tables=evidence.tables,
        seconds=evidence.seconds,
        late=evidence.late,
    )


def _gives_the_forecast(text: str, evidence: Evidence) -> bool:
    """With its range."""
    outlook, table = evidence.draft.outlook, evidence.table
    if not (outlook and table.rows) or outlook.unusual:
        return False
    return all(holds_name(text, show(cell, table.headings[-1])) for cell in landing(table))


def among_narrowed(tables: Sequence[str], sentence: str) -> str:
    rows = [plural(table_phrase(name)) for name in tables]
    return among(listed(rows), sentence) if tables else sentence


def among(rows: str, sentence: str) -> str:
    """Says first that a role narrowed the rows, so that a count cannot be read as the company's."""
    return f"Among the {rows} that your role may see: {sentence}"


def _notes(evidence: Evidence, chart: Chart | None) -> Iterator[str]:
    draft, table = evidence.draft, evidence.table
    if table.truncated:
        yield f"The result was cut: these are its first {len(table.rows):,} rows. Add a filter to see the rest."
    yield from evidence.warnings
    yield from evidence.notes
    yield from evidence.filters
    if draft.chart and not chart:
        yield f"I drew no {phrase(draft.chart)} chart, which needs {needs(draft.chart)}."
    if chart and (undrawn := left_out(chart, table)):
        yield f"The chart leaves out {listed(undrawn)}, which you can find in the table."
    yield draft.measures + "." * draft.measures[-1:].isalnum()
    if evidence.periods:
        yield f"Dates used: {'; '.join(evidence.periods)}."
