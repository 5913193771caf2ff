"""Whether a model's filled sentence may be posted. Each check raises `Unfit`, with what its writer is to be told."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Literal, NamedTuple

from agent.answers.references import Unfit, Unforeseen
from agent.answers.sentences import Sentence, Slot
from agent.answers.typed_figures import Known
from agent.core.evidence import Evidence
from agent.text.formats import is_number

_SENTENCE_END = re.compile(r"[.!?。](?:\s+|$)|\n")
_MAX_ROWS = 100
"""Of a longer result, a model has seen only some rows."""
_Row = tuple[str, int]


class _Mention(NamedTuple):
    kind: Literal["name", "figure", "operand"]
    row: _Row
    written: str = ""
    in_brackets: bool = False
    """Such a figure belongs to the words before it."""


def check_figures(sentence: Sentence, known: Known, results: Mapping[str, Evidence]) -> None:
    """Every figure is a cell, has the sign of its cell, and stands beside the name of its own row."""
    own_words = " ".join(
        piece if isinstance(piece, str) else piece.text * bool(piece.rule) for piece in sentence.pieces
    )
    rows = {place[:2] for slot in sentence.slots for place in slot.referent.places}
    # "The top three", of sum(total[1:3]).
    spans = {
        len(list(run))
        for slot in sentence.slots
        for _, run in groupby(enumerate(slot.referent.places), key=lambda each: each[1].row - each[0])
    }
    if typed := replace(known, counts=known.counts | spans | {len(rows)}).unknown(own_words):
        # A figure that is not in the template came out of a placeholder, and is a piece of a personal value.
        quotable = [each for each in typed if each in Known().unknown(sentence.template)]
        what = ", ".join(quotable[:5]) or "a placeholder that stands for a figure"
        raise Unfit(f"You typed {what}. Refer to a cell for each figure, or leave the figure out.")
    check_placing(sentence, results)


def check_placing(sentence: Sentence, results: Mapping[str, Evidence]) -> None:
    """No figure is changed by what touches it, or stands beside the name of another row."""
    for before, slot, after in _figures(sentence):
        if re.search(r"(?:^|[\s(])[-−–+]$", before):
            raise Unfit(f"{slot.written} has a sign before it. Its value brings its own.")
        if re.match(r"\s?(?:[kKMB]|bn)\b|[.,]?\d", after) or before[-1:].isdigit():
            raise Unfit(f"What touches {slot.written} would change its size.")
    for mentions in _mentions(sentence, results):
        _check_pairing(mentions)


def check_foresight(sentence: Sentence, results: Mapping[str, Evidence]) -> None:
    """For a sentence that was written before its result: whether the result is one that it can have foreseen."""
    if not sentence.slots:
        raise Unforeseen("It tells nothing of the result.")
    for slot in sentence.slots:
        if not slot.rule and not slot.unsigned and is_number(cell := slot.referent.cell) and cell < 0:
            raise Unforeseen(f"{slot.written} is negative.")
    if all(results[name].found_nothing for name in sentence.results) and not any(
        slot.rule in ("if", "sign") for slot in sentence.slots
    ):
        raise Unforeseen("The result is 0, which the words around it may not suit.")
    pluralised = {slot.written for slot in sentence.slots if slot.rule == "plural"}
    for _, slot, after in _figures(sentence):
        if slot.text == "1" and slot.written not in pluralised and re.match(r" \w", after):
            raise Unforeseen(f"{slot.written} is 1, which the words around it may not suit.")
    check_ranking(sentence, results)


def check_ranking(sentence: Sentence, results: Mapping[str, Evidence]) -> None:
    """A row that is picked by its position must have earned it."""
    picked = [slot.referent.places for slot in sentence.slots if slot.referent.by_position and slot.referent.shows_them]
    named = {place[:2] for places in picked for place in places}
    for name, row in named:
        evidence = results[name]
        rows = evidence.table.rows
        told = {place.column for places in picked for place in places if place.result == name}
        if all(other[at] == rows[row][at] for other in rows for at in told):
            continue  # Any row would do.
        if not evidence.ordered:
            raise Unforeseen("It picks a row by its position, and the query does not sort them.")
        numbers = {column for column, cell in enumerate(rows[row]) if is_number(cell)}
        measures = (numbers & told) or numbers
        for other in (row - 1, row + 1):
            if 0 <= other < len(rows) and measures and all(rows[row][at] == rows[other][at] for at in measures):
                raise Unforeseen(f"Rows {min(row, other) + 1} and {max(row, other) + 1} tie.")


def _figures(sentence: Sentence) -> Iterator[tuple[str, Slot, str]]:
    pieces = sentence.pieces
    for before, slot, after in zip(pieces[::2], pieces[1::2], pieces[2::2], strict=False):
        if isinstance(slot, Slot) and not slot.rule and is_number(slot.referent.cell):
            yield str(before), slot, str(after)


def _mentions(sentence: Sentence, results: Mapping[str, Evidence]) -> Iterator[list[_Mention]]:
    """For each sentence of the text, in order: the rows that it names, gives a figure of, or calculates with."""
    labels = _labels({name: results[name] for name in sentence.results})
    written = _as_label(" ".join(piece for piece in sentence.pieces if isinstance(piece, str))).casefold()
    # Compiling a pattern is slow, and most sentences spell out no label.
    longest_first = sorted((label for label in labels if label.casefold() in written), key=len, reverse=True)
    spelled = "|".join("[ _-]".join(map(re.escape, label.split(" "))) for label in longest_first) or "(?!)"
    mentions: list[_Mention] = []
    for at, piece in enumerate(sentence.pieces):
        if isinstance(piece, str):
            for found in re.finditer(rf"(?<!\w)({spelled})s?(?!\w)|{_SENTENCE_END.pattern}", piece, re.IGNORECASE):
                if found[1]:
                    mentions += [_Mention("name", row) for row in labels.get(_as_label(found[1]), ())]
                else:
                    yield mentions
                    mentions = []
            continue
        rows = list(dict.fromkeys(place[:2] for place in piece.referent.places))
        if piece.referent.shows_them and not is_number(piece.referent.cell):
            mentions += [_Mention("name", row) for row in rows if not piece.rule]
        elif not all(_is_the_same_in_every_row(results[each.result], each.column) for each in piece.referent.places):
            in_brackets = str(sentence.pieces[at - 1]).endswith("(") and str(sentence.pieces[at + 1]).startswith(")")
            mentions += [
                _Mention("figure" if len(rows) == 1 else "operand", row, piece.written, in_brackets) for row in rows
            ]
    yield mentions


def _is_the_same_in_every_row(evidence: Evidence, column: int) -> bool:
    rows = evidence.table.rows
    return not evidence.table.truncated and all(row[column] == rows[0][column] for row in rows)


def _labels(results: Mapping[str, Evidence]) -> dict[str, list[_Row]]:
    """The texts that name one row of a result."""
    found: dict[str, list[_Row]] = {}
    for name, evidence in results.items():
        rows: dict[str, set[int]] = {}
        for place, row in enumerate(evidence.table.rows[:_MAX_ROWS]):
            for cell in row:
                if (
                    isinstance(cell, str)
                    and 1 < len(label := _as_label(cell)) < 80
                    and (len(label) > 2 or label.isupper())
                ):
                    rows.setdefault(label, set()).add(place)
        for label, places in rows.items():
            if len(places) == 1:
                found.setdefault(label, []).append((name, places.pop()))
    return found


def _as_label(text: str) -> str:
    """`paid_search` is written "paid search". Only its capitals tell "US" from "us"."""
    label = text.replace("_", " ").replace("-", " ").strip()
    return label.lower() if len(label) > 2 else label


def _check_pairing(mentions: list[_Mention]) -> None:
    """In any language, a figure can stand beside its own name. Where it stands beside another, it may be swapped."""
    for result in {each.row[0] for each in mentions}:
        own = [each for each in mentions if each.row[0] == result]
        operands = {each.row for each in own if each.kind == "operand"}
        turns = groupby((each for each in own if each.kind != "operand"), key=attrgetter("kind"))
        runs = [(kind, list(run)) for kind, run in turns]
        # Names and figures take turns. Each run pairs off with the one before it first.
        for (kind, before), (_, after) in pairwise(runs):
            before[:] = (each for each in before if not each.in_brackets)
            first, second = (list(dict.fromkeys(each.row for each in run)) for run in (before, after))
            paired = [row for row in first if row in second]
            crossed = paired != [row for row in second if row in first]
            misplaced = [each for each in (*before, *after) if each.written and (crossed or each.row not in paired)]
            before[:], after[:] = ([each for each in run if each.row not in paired] for run in (before, after))
            names = {each.row for each in (before if kind == "name" else after)}
            if crossed or (misplaced and names - operands):
                raise Unfit(
                    f"{misplaced[0].written} stands beside the name of another row. Put it beside its own name, "
                    "or in a sentence of its own."
                )
