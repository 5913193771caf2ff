"""PDF and DOCX files as blocks."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator

import docx
import pypdf
from docx.document import Document
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.oxml.text.paragraph import CT_P
from docx.table import Table
from docx.text.paragraph import Paragraph

from agent.core.errors import SetupError
from agent.documents.chunks import Block, row

MAX_PAGES = 2_000
_MAX_UNPACKED = 50_000_000
_ENCRYPTED = "{} is encrypted. Save a copy with no password."
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_BOLD_LINE_LEVEL = 9
_MAX_STYLES = 10
# Word stores a text box twice, once as a fallback for older programs.
_SEEN_RUNS = (
    ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::*[local-name() = 'Fallback']"
    " or w:rPr/w:vanish[not(@w:val = '0' or @w:val = 'false')])]"
)

# It logs each flaw that it works around.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def pdf_blocks(content: bytes, source: str) -> list[Block]:
    reader = pypdf.PdfReader(io.BytesIO(content))
    # A file that only forbids printing opens with an empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise SetupError(_ENCRYPTED.format(source))
    if len(reader.pages) > MAX_PAGES:
        raise SetupError(f"{source} has more than the limit of {MAX_PAGES:,} pages. Split it.")
    bookmarks = list(_bookmarks(reader, reader.outline))
    blocks: list[Block] = []
    for number, page in enumerate(reader.pages, 1):
        text = re.sub(r"(?<=[a-z])-\n(?=[a-z])", "-", _without_page_number(page.extract_text(), number))
        for heading in (each for each in bookmarks if each.page == number and each.text.strip()):
            pattern = r"\s+".join(map(re.escape, heading.text.split()))
            if found := re.search(rf"^\s*{pattern}\s*$", text, re.MULTILINE):
                blocks += Block(text[: found.start()], page=number), heading
                text = text[found.end() :]
        blocks.append(Block(text, page=number))
    if not any(block.text.strip() for block in blocks):
        raise SetupError(f"{source} has no text, so it may be a scan. Run it through OCR.")
    return blocks


def _without_page_number(text: str, number: int) -> str:
    """It would pass for a figure that the document states."""
    line = rf"[ -]*(?:page )?{number}(?: ?(?:of|/) ?\d+)?[ -]*"
    return re.sub(rf"\A{line}$|^{line}\Z", "", text.strip(), count=1, flags=re.IGNORECASE | re.MULTILINE)


def _bookmarks(reader: pypdf.PdfReader, outline: object, level: int = 0) -> Iterator[Block]:
    if isinstance(outline, list):
        for item in outline:
            yield from _bookmarks(reader, item, level + 1)
    elif isinstance(outline, pypdf.generic.Destination):
        page = reader.get_destination_page_number(outline)
        yield Block(outline.title or "", level, 0 if page is None else page + 1)


def docx_blocks(content: bytes, source: str) -> list[Block]:
    if content.startswith(_OLD_OFFICE):
        raise SetupError(f"{source} is encrypted, or in Word's old format. Save it as DOCX with no password.")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > max(_MAX_UNPACKED, 2 * len(content)):
            raise SetupError(f"{source} unpacks to more than the limit of {_MAX_UNPACKED // 10**6} MB. Split it.")
    document = docx.Document(io.BytesIO(content))
    notes = _notes(document)
    blocks: list[Block] = []
    # By XPath, since the library's own walk passes over content controls.
    for element in document.element.body.xpath("(.//w:p | .//w:tbl)[not(ancestor::w:tbl or ancestor::w:p)]"):
        if element.tag == qn("w:tbl"):
            blocks += _rows(Table(element, document))
        elif not _style_names(paragraph := Paragraph(element, document))[0].startswith("toc "):
            blocks.append(Block(_text(element), _level(paragraph)))
        for mark in element.xpath(".//w:footnoteReference[not(ancestor::w:del)]/@w:id"):
            blocks.append(Block(notes.get(mark, "")))
    return blocks


def _notes(document: Document) -> dict[str, str]:
    """Footnotes by their marks. They often hold the exception to a rule."""
    parts = [each.target_part for each in document.part.rels.values() if each.reltype == RELATIONSHIP_TYPE.FOOTNOTES]
    return {
        note.get(qn("w:id")): " ".join(map(_text, note.iterchildren(qn("w:p"))))
        for part in parts
        for note in parse_xml(part.blob)
    }


def _text(paragraph: CT_P) -> str:
    """With tracked changes accepted, and text boxes. `Paragraph.text` leaves out both insertions and boxes."""
    return "".join(each.text if each.tag == qn("w:r") else " " for each in paragraph.xpath(f".//w:p | {_SEEN_RUNS}"))


def _style_names(paragraph: Paragraph) -> list[str]:
    """Its own, and those that it is based on."""
    names: list[str] = []
    style = paragraph.style
    while style is not None and len(names) < _MAX_STYLES:
        names.append((style.name or "").lower())
        style = style.base_style
    return names or [""]


def _level(paragraph: Paragraph) -> int:
    for style in _style_names(paragraph):
        if heading := re.fullmatch(r"title|heading (\d)", style):
            return 1 + int(heading[1] or 0)
    runs = [run for run in paragraph.runs if run.text.strip()]
    return _BOLD_LINE_LEVEL if runs and all(run.bold for run in runs) and len(paragraph.text) < 80 else 0


def _rows(table: Table) -> Iterator[Block]:
    outermost = ".//w:p[not(ancestor::w:p)]"
    rows = [[" ".join(map(_text, cell._tc.xpath(outermost))).strip() for cell in line.cells] for line in table.rows]
    if len(rows) > 1 and len(rows[0]) > 1 and len(set(rows[0])) == 1:
        yield Block(rows.pop(0)[0])
    # Word seldom marks a header. Two columns are often labels and values, with none.
    has_header = len(rows) > 1 and len(rows[0]) > 2 and len(rows[0]) == len(rows[1])
    yield from (row(cells, rows[0] if has_header else []) for cells in rows[has_header:])
