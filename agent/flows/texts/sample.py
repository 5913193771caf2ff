"""Chooses the texts that one call has room for. Those that are the same once masked are read once."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest

from agent.flows.texts.drawing import MAX_TEXT_LENGTH, Group
from agent.masking.gate import Gate
from agent.masking.prose import MaskedText

MAX_TEXTS = 300
"""A model labels more than these less reliably, and may not have room to reply."""
_BATCH = 500
_BYTES_A_TOKEN = 3.5
_TOKENS_A_LABEL = 7
"""A text's number in the prompt, and its label in the reply."""


@dataclass
class Text:
    """The first of the texts that read alike, and how many rows of each group have one of them."""

    first: MaskedText
    is_cut: bool
    rows: Counter[int] = field(default_factory=Counter)


def choose(gate: Gate, groups: Sequence[Group], tokens: int) -> list[Text]:
    """All of the texts if they fit. Else a sample, for which the groups take turns, so that a small one is heard."""
    masked: dict[str, Text] = {}

    def fill(rows: Iterable[tuple[int, str, int]]) -> tuple[list[Text], bool]:
        chosen: dict[str, Text] = {}
        left, pending = float(tokens), iter(rows)
        while batch := list(islice(pending, _BATCH)):
            new = list(dict.fromkeys(text for _, text, _ in batch if text not in masked))
            for text, whole in zip(new, gate.mask_texts([" ".join(text.split()) for text in new]), strict=True):
                head = whole.head(MAX_TEXT_LENGTH)
                masked[text] = Text(head, head.original != whole.original)
            for group, text, count in batch:
                own = masked[text]
                if (key := own.first.masked.casefold()) not in chosen:
                    left -= len(key.encode()) / _BYTES_A_TOKEN + _TOKENS_A_LABEL
                    if left < 0 or len(chosen) == MAX_TEXTS:
                        return list(chosen.values()), False
                    chosen[key] = Text(own.first, own.is_cut)
                chosen[key].rows[group] += count
        return list(chosen.values()), True

    if all(group.every for group in groups):
        texts, fits = fill((at, *each) for at, group in enumerate(groups) for each in (group.every or {}).items())
        if fits:
            return texts
    return fill(_in_turns(groups))[0]


def _in_turns(groups: Sequence[Group]) -> Iterator[tuple[int, str, int]]:
    for turn in zip_longest(*(group.draws for group in groups)):
        yield from ((at, text, 1) for at, text in enumerate(turn) if text is not None)
