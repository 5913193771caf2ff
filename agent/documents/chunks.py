"""Cutting a document into passages that follow its headings."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

MAX_CHUNK_LENGTH = 900
"""Characters. The local embedding model was trained on texts of about this length."""
_MAX_HEADING_LENGTH = 150
_SHORT_CELL = 12
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "\xad": "", "\u200b": ""})
"""Typesetting that makes a word unknown to the models."""
_BREAKS = (re.compile(r"(?<=[.?!;])\s+|(?<=[。？！])"), re.compile(r"\s+"))


class Block(NamedTuple):
    """A paragraph, a table's row, or with a `level` a heading."""

    text: str
    level: int = 0
    page: int = 0


class Chunk(NamedTuple):
    headings: tuple[str, ...]
    """From the outermost to its own."""
    page: int
    text: str

    @property
    def location(self) -> str:
        return ", ".join((*self.headings[-1:], *([f"page {self.page}"] if self.page else [])))


def chunks(blocks: Iterable[Block]) -> list[Chunk]:
    """None spans two sections or two pages, so each can be cited."""
    return [
        Chunk(headings, page, text)
        for (headings, page), section in groupby(_paragraphs(blocks), key=lambda each: (each.headings, each.page))
        for text in _packed([piece for paragraph in section for piece in _pieces(paragraph.text)], "\n")
    ]


def row(cells: list[str], header: list[str]) -> Block:
    """Each cell goes with its column's heading, since the row may land in a passage without the table's top."""
    # One cell that is merged across the table is a title.
    if len(cells) > 1 and len(set(cells)) == 1 and len(cells[0]) > _SHORT_CELL:
        return Block(cells[0])
    if len(header) != len(cells):
        return Block(" | ".join(filter(None, cells)))
    return Block(
        " | ".join(f"{name}: {cell}" if name else cell for name, cell in zip(header, cells, strict=True) if cell)
    )


def _paragraphs(blocks: Iterable[Block]) -> Iterator[Chunk]:
    above: list[Block] = []
    bare = False
    for block in blocks:
        text = re.sub(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f]", " ", block.text.translate(_LIGATURES))
        # A PDF can hold half of a surrogate pair, which nothing else can store.
        text = " ".join(text.encode(errors="ignore").decode().split())
        if not text:
            continue
        if block.level and len(text) <= _MAX_HEADING_LENGTH:
            if bare and above[-1].level >= block.level:
                yield _heading_alone(above)
            above = [*(each for each in above if each.level < block.level), block._replace(text=text)]
            bare = True
        else:
            yield Chunk(tuple(each.text for each in above), block.page, text)
            bare = False
    if bare:
        yield _heading_alone(above)


def _heading_alone(above: list[Block]) -> Chunk:
    """A heading with nothing under it is a statement in large type."""
    return Chunk(tuple(each.text for each in above[:-1]), above[-1].page, above[-1].text)


def _pieces(text: str, depth: int = 0) -> list[str]:
    """Cut between sentences if that is enough, else between words, else anywhere."""
    if len(text) <= MAX_CHUNK_LENGTH:
        return [text]
    if depth == len(_BREAKS):
        return [text[start : start + MAX_CHUNK_LENGTH] for start in range(0, len(text), MAX_CHUNK_LENGTH)]
    return list(
        _packed([piece for part in _BREAKS[depth].split(text) if part for piece in _pieces(part, depth + 1)], " ")
    )


def _packed(pieces: list[str], joint: str) -> Iterator[str]:
    """Of about equal length, so that the last is no scrap."""
    total = sum(len(piece) + 1 for piece in pieces)
    aim = total / max(1, -(-total // MAX_CHUNK_LENGTH))
    current = ""
    for piece in pieces:
        if current and (len(current) >= aim or len(current) + len(piece) >= MAX_CHUNK_LENGTH):
            yield current
            current = ""
        current = f"{current}{joint}{piece}" if current else piece
    if current:
        yield current
