"""HTML, Markdown and plain text as blocks."""

import re
import warnings
from collections.abc import Iterator

from bs4 import BeautifulSoup, Tag
from bs4.element import NavigableString, PageElement
from markdown_it import MarkdownIt

from agent.documents.chunks import Block, row

_NOT_CONTENT = (
    "head",
    "title",
    "script",
    "style",
    "template",
    "noscript",
    "svg",
    "nav",
    "button",
    "select",
    "del",
    "s",
)
_INLINE = frozenset(
    "a abbr b bdi bdo big cite code data dfn em font i ins kbd label mark q samp small span strong sub sup time tt u "  # noqa: SIM905
    "var wbr".split()
)
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(?:[\w-]+:.*\n)(?:.*\n){0,50}?---[ \t]*\n")
# Not a heading by the standard, but many people write it so. "#general" is a channel.
_TIGHT_HEADING = re.compile(r"^(#{2,6}(?=[^\W_])|#(?=[A-Z]))", re.MULTILINE)
_UNDERLINED = re.compile(r"^([^\n]{1,100})\n(={3,}|-{3,})[ \t]*$", re.MULTILINE)


def html_blocks(html: str) -> list[Block]:
    with warnings.catch_warnings(action="ignore"):  # It warns of text that looks like a URL or like XML.
        soup = BeautifulSoup(html, "lxml")
    title = soup.title.get_text() if soup.title else ""
    root = soup.main or soup
    for tag in (*root(_NOT_CONTENT), *root(hidden=True), *root(style=_HIDDEN), *root(role="navigation")):
        tag.extract()
    blocks = list(_walk(root))
    return blocks if root.h1 or not blocks else [Block(title, 1), *blocks]


def markdown_blocks(text: str) -> list[Block]:
    text = _TIGHT_HEADING.sub(r"\1 ", _FRONT_MATTER.sub("", text))
    return html_blocks(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))


def text_blocks(text: str) -> list[Block]:
    """A heading is a line that is underlined, or stands alone in capitals."""
    blocks: list[Block] = []
    for paragraph in re.split(r"\n\s*\n", text):
        if underlined := _UNDERLINED.match(paragraph):
            blocks += Block(underlined[1], 1 if "=" in underlined[2] else 2), Block(paragraph[underlined.end() :])
        else:
            blocks.append(Block(paragraph, 3 if paragraph.isupper() and len(paragraph) < 60 else 0))
    return blocks


def _walk(parent: Tag) -> Iterator[Block]:
    """With a stack of its own, since tags that are never closed nest deeper than Python may recurse."""
    line = ""
    waiting: list[PageElement | None] = [None, *reversed(parent.contents)]  # None ends a block.
    while waiting:
        node = waiting.pop()
        if node is not None and not isinstance(node, Tag):
            line += node if type(node) is NavigableString else ""  # Its subclasses are comments and the like.
        elif node is not None and (node.name == "br" or node.name in _INLINE):
            line += " " * (node.name == "br")
            waiting += reversed(node.contents)
        else:
            yield Block(line)
            line = ""
            if node is None:
                continue
            if node.name in _HEADINGS:
                yield Block(_flat(node), int(node.name[1]))
            elif node.name == "table" and not node.find(("table", *_HEADINGS)):
                yield from _rows(node)
            else:
                waiting += None, *reversed(node.contents)


def _rows(table: Tag) -> Iterator[Block]:
    yield from (Block(_flat(caption)) for caption in table("caption"))
    header: list[str] = []
    rows = table("tr")
    grid = list(_grid(rows))
    for each, cells in zip(rows, grid, strict=True):
        if each is rows[0] and len(grid) > 1 and len(grid[1]) == len(cells) and _is_header(each):
            header = cells
        else:
            yield row(cells, header)


def _is_header(line: Tag) -> bool:
    """Its corner is often an empty cell of the ordinary kind."""
    return bool(line.find_parent("thead")) or (bool(line.th) and not any(_flat(cell) for cell in line("td")))


def _grid(rows: list[Tag]) -> Iterator[list[str]]:
    """A merged cell is repeated in each place that it covers, so that every row can stand alone."""
    places: list[dict[int, str]] = [{} for _ in rows]
    for number, line in enumerate(rows):
        column = 0
        for cell in line(("td", "th")):
            while column in places[number]:
                column += 1
            covered = dict.fromkeys(range(column, column + _span(cell, "colspan")), _flat(cell))
            for below in places[number : number + _span(cell, "rowspan")]:
                below.update(covered)
        yield [text for _, text in sorted(places[number].items())]


def _span(cell: Tag, name: str) -> int:
    given = re.fullmatch(r"\s*([1-9][0-9]?)\s*", str(cell.get(name, "")))
    return int(given[1]) if given else 1


def _flat(tag: Tag) -> str:
    return " ".join(" ".join(block.text for block in _walk(tag)).split())
