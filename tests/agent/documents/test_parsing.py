import random

import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st

from agent.core.errors import SetupError
from agent.documents.chunks import MAX_CHUNK_LENGTH, Block, chunks
from agent.documents.parsing import parse
from tests.support.document_files import pdf, word


def read(content, kind):
    content = content.encode() if isinstance(content, str) else content
    return [(chunk.location, chunk.text) for chunk in parse(content, kind, "file")]


def test_markdown_is_cut_at_its_headings():
    text = (
        "---\ntitle: x\n---\n# Leave\nIntro.\n\n##Sick\nTen **days**.\n#general is a channel.\n```\n# no heading\n```"
    )
    first, second = parse(text.encode(), "markdown", "file")
    assert (first.headings, first.text) == (("Leave",), "Intro.")
    assert (second.headings, second.text) == (("Leave", "Sick"), "Ten days. #general is a channel.\n# no heading")


def test_a_table_row_keeps_its_column_headings():
    assert read("| City | Limit |\n|-|-|\n| Oslo | 200 |", "markdown") == [("", "City: Oslo | Limit: 200")]


def test_merged_cells_and_an_empty_corner_keep_each_row_whole():
    html = """<table><tr><td><th>Grade<th>Limit<tr><td colspan=3>Limits for one night
    <tr><th rowspan=2>Oslo<td>A<td>200<tr><td>B<td>150</table>"""
    assert read(html, "html") == [
        ("", "Limits for one night\nOslo | Grade: A | Limit: 200\nOslo | Grade: B | Limit: 150")
    ]


@pytest.mark.parametrize("tag", ["font", "div"])
def test_tags_that_are_never_closed_lose_nothing(tag):
    html = "".join(f"<{tag}>Rule{number}<br>" for number in range(1500))
    assert " ".join(text for _, text in read(html, "html")).split() == [f"Rule{number}" for number in range(1500)]


def test_typesetting_does_not_hide_a_word():
    assert read("The oﬃce ﬁles reim\xadburse\u200bments.", "text") == [("", "The office files reimbursements.")]


def test_html_gives_only_what_a_reader_sees():
    html = """<title>Pay</title><nav>Home</nav><script>x()</script><p hidden>Secret<p>Pay<b>day</b> is the
    <del>20th</del> 25th.<!-- draft --><h2>Bonus</h2><ul><li>One<li>Two<br>parts</ul>"""
    assert read(html, "html") == [("Pay", "Payday is the 25th."), ("Bonus", "One\nTwo parts")]


def test_plain_text_has_headings_too():
    assert read("Leave\n=====\nTen days.\n\nTRAVEL\n\nBy\ntrain.", "text") == [
        ("Leave", "Ten days."),
        ("TRAVEL", "By train."),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    ("kind", "text"),
    [("markdown", "# Congé\r\nIt’s 5 €."), ("html", "<meta charset=iso-8859-1><h1>Congé</h1>It’s 5 €.")],
)
def test_any_ordinary_encoding(encoding, kind, text):
    assert read(text.encode(encoding), kind) == [("Congé", "It’s 5 €.")]


def test_a_declared_encoding_settles_what_cannot_be_guessed():
    assert read("<meta charset=iso-8859-2><p>Urlop w Łodzi".encode("iso-8859-2"), "html") == [("", "Urlop w Łodzi")]


def test_a_pdf_is_cited_by_page_and_bookmark():
    content = pdf("Welcome.", "Still welcome.\nTravel\nBy train.", bookmarks=[("Travel", 2)])
    assert read(content, "pdf") == [
        ("page 1", "Welcome."),
        ("page 2", "Still welcome."),
        ("Travel, page 2", "By train."),
    ]


def test_a_page_number_is_not_text():
    content = pdf("Welcome.\n1", "Page 2 of 3\nDays:\n2", "3 days.\n25")
    assert read(content, "pdf") == [("page 1", "Welcome."), ("page 2", "Days: 2"), ("page 3", "3 days. 25")]


def test_a_pdf_that_only_forbids_printing_is_read():
    assert read(pdf("Welcome.", password=""), "pdf") == [("page 1", "Welcome.")]


def test_docx_with_a_table_and_tracked_changes():
    def build(document):
        document.add_heading("Travel", 1)
        paragraph = document.add_paragraph("The limit is ")
        for change, text in (("w:del", "100"), ("w:ins", "200")):
            tracked = OxmlElement(change)
            tracked.append(paragraph.add_run(text)._r)
            paragraph._p.append(tracked)
        document.add_paragraph().add_run("Hotels").bold = True
        for cell, text in zip(document.add_table(2, 3)._cells, ("City", "Low", "High", "Oslo", "1", "2"), strict=True):
            cell.text = text

    assert read(word(build), "docx") == [("Travel", "The limit is 200"), ("Hotels", "City: Oslo | Low: 1 | High: 2")]


def test_docx_is_read_as_word_shows_it():
    def build(document):
        document.add_paragraph("Travel 3", document.styles.add_style("toc 1", WD_STYLE_TYPE.PARAGRAPH))
        own = document.styles.add_style("Our Heading", WD_STYLE_TYPE.PARAGRAPH)
        own.base_style = document.styles["Heading 1"]
        document.add_paragraph("Travel", own)
        paragraph = document.add_paragraph("Fly economy.")
        paragraph.add_run("Chiefs fly first.").font.hidden = True
        box = "<w:txbxContent><w:p><w:r><w:t>Book early.</w:t></w:r></w:p></w:txbxContent>"
        both = f'<x:Choice xmlns:x="x">{box}</x:Choice><x:Fallback xmlns:x="x">{box}</x:Fallback>'
        paragraph._p.append(parse_xml(f'<w:r {nsdecls("w")}>{both}<w:footnoteReference w:id="2"/></w:r>'))
        note = '<w:footnote w:id="2"><w:p><w:r><w:t>Except overnight.</w:t></w:r></w:p></w:footnote>'
        notes = f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>".encode()
        part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes, document.part.package)
        document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)

    assert read(word(build), "docx") == [("Travel", "Fly economy. Book early.\nExcept overnight.")]


@pytest.mark.parametrize(
    ("content", "kind", "cause"),
    [
        (pdf("Pay", password="x"), "pdf", "is encrypted"),
        (pdf("", ""), "pdf", "scan"),
        (pdf("Pay")[:200], "pdf", "is damaged"),
        (b"PK\x03\x04 cut", "docx", "is damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "docx", "is encrypted"),
        (b"\x89PNG\x00\x00\x01", "text", "not plain text|is damaged"),
        (b"", "markdown", "has no text"),
        (b"<script>app()</script>", "html", "has no text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(content, kind, cause):
    with pytest.raises(SetupError, match=f"^file .*({cause})"):
        parse(content, kind, "file")


@pytest.mark.parametrize("kind", ["pdf", "docx"])
def test_damage_anywhere_gives_text_or_a_clear_error(kind):
    whole, chance = (
        pdf("Pay day") if kind == "pdf" else word(lambda each: each.add_paragraph("Pay day")),
        random.Random(1),
    )
    for _ in range(30):
        at = chance.randrange(len(whole))
        try:
            assert parse(whole[:at] + chance.randbytes(8) + whole[at + 8 :], kind, "file")
        except SetupError as error:
            assert str(error).startswith("file ")


@given(st.lists(st.tuples(st.text("ab .。\n", max_size=20), st.integers(1, 200)), max_size=6))
def test_chunks_are_short_and_lose_nothing(paragraphs):
    texts = [text * times for text, times in paragraphs]
    found = chunks(map(Block, texts))
    assert all(0 < len(chunk.text) <= MAX_CHUNK_LENGTH for chunk in found)
    assert "".join("".join(chunk.text for chunk in found).split()) == "".join("".join(texts).split())
