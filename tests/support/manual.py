"""The manual's pages, as the tests read them."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@dataclass(frozen=True)
class Block:
    language: str
    label: str
    """What follows the language: the name of a file that later examples read, or `not-run`."""
    text: str
    line: int


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@cache
def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def _inline(page):
    return [child for token in _tokens(page) for child in token.children or ()]


def blocks(page):
    fences = [token for token in _tokens(page) if token.type == "fence"]
    return [Block(*token.info.partition(" ")[::2], token.content, token.map[0] + 1) for token in fences]


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    return [
        token.attrs.get("href") or token.attrs["src"] for token in _inline(page) if token.type in ("link_open", "image")
    ]


@cache
def anchors(page):
    """As GitHub makes them from headings."""
    found = []
    for opening, heading in pairwise(_tokens(page)):
        if opening.type == "heading_open":
            words = "".join(child.content for child in heading.children)
            found.append(re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-"))
    return {f"{slug}-{times}" if (times := found[:at].count(slug)) else slug for at, slug in enumerate(found)}


def transcript(block):
    """Each command of a `console` block, with the output that is shown under it."""
    _, *steps = re.split(r"(?m)^\$ ", block.text.replace("\\\n", ""))
    return [step.partition("\n")[::2] for step in steps]
