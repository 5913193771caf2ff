"""PDF and DOCX files as blocks."""

import io
import logging
import re
import zipfile
from collections.abc import Iterator

import docx
import pypdf
from docx.table import Table
from docx.text.paragraph import Paragraph

from agent.documents.chunks import Block, row
from agent.errors import SetupError

MOST_PAGES = 2_000
_MOST_UNPACKED = 50_000_000
_ENCRYPTED = "{} is encrypted. Save a copy with no password."
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_BOLD_LINE_LEVEL = 9

# It logs each flaw that it works around.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def pdf_blocks(content: bytes, source: str) -> list[Block]:
    reader = pypdf.PdfReader(io.BytesIO(content))
    # A file that only forbids printing opens with an empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise SetupError(_ENCRYPTED.format(source))
    if len(reader.pages) > MOST_PAGES:
        raise SetupError(f"{source} has more than the limit of {MOST_PAGES:,} pages. Split it.")
    bookmarks = list(_bookmarks(reader, reader.outline))
    blocks = []
    for number, page in enumerate(reader.pages, 1):
        text = re.sub(r"(?<=[a-z])-\n(?=[a-z])", "-", page.extract_text())
        for heading in (each for each in bookmarks if each.page == number and each.text.strip()):
            pattern = r"\s+".join(map(re.escape, heading.text.split()))
            if found := re.search(rf"^\s*{pattern}\s*$", text, re.MULTILINE):
                blocks += Block(text[: found.start()], page=number), heading
                text = text[found.end() :]
        blocks.append(Block(text, page=number))
    if not any(block.text.strip() for block in blocks):
        raise SetupError(f"{source} has no text, so it may be a scan. Run it through OCR.")
    return blocks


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
        if sum(member.file_size for member in archive.infolist()) > max(_MOST_UNPACKED, 2 * len(content)):
            raise SetupError(f"{source} unpacks to more than the limit of {_MOST_UNPACKED // 10**6} MB. Split it.")
    document = docx.Document(io.BytesIO(content))
    blocks = []
    # By XPath, since the library's own walk passes over content controls.
    for element in document.element.body.xpath("(.//w:p | .//w:tbl)[not(ancestor::w:tbl or ancestor::w:p)]"):
        if element.tag.endswith("}p"):
            paragraph = Paragraph(element, document)
            blocks.append(Block(_text(paragraph), _level(paragraph)))
        else:
            blocks += _rows(Table(element, document))
    return blocks


def _text(paragraph: Paragraph) -> str:
    """With tracked changes accepted. `Paragraph.text` leaves insertions out."""
    return "".join(run.text for run in paragraph._p.xpath(".//w:r[not(ancestor::w:del or ancestor::w:moveFrom)]"))


def _level(paragraph: Paragraph) -> int:
    style = (paragraph.style.name if paragraph.style else "") or ""
    if heading := re.fullmatch(r"title|heading (\d)", style.lower()):
        return 1 + int(heading[1] or 0)
    runs = [run for run in paragraph.runs if run.text.strip()]
    return _BOLD_LINE_LEVEL if runs and all(run.bold for run in runs) and len(paragraph.text) < 80 else 0


def _rows(table: Table) -> Iterator[Block]:
    rows = [
        [" ".join(_text(Paragraph(each, table)) for each in cell._tc.xpath(".//w:p")).strip() for cell in line.cells]
        for line in table.rows
    ]
    # Word seldom marks a header. Two columns are often labels and values, with none.
    has_header = len(rows) > 1 and len(rows[0]) > 2 and len(rows[0]) == len(rows[1])
    yield from (row(cells, rows[0] if has_header else []) for cells in rows[has_header:])
