"""Small PDF and DOCX files, made for a test."""

import io

import docx
import pypdf
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def pdf(*pages, password=None, bookmarks=()):
    """Each page is a text, whose lines are kept. A bookmark is a title and a page number."""
    writer = pypdf.PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for text in pages:
        page, stream = writer.add_blank_page(600, 800), DecodedStreamObject()
        page[NameObject("/Resources")] = DictionaryObject(
            {NameObject("/Font"): DictionaryObject({NameObject("/F"): font})}
        )
        lines = " ".join(f"({line}) Tj 0 -20 Td" for line in text.splitlines())
        stream.set_data(f"BT /F 12 Tf 50 750 Td {lines} ET".encode())
        page.replace_contents(stream)
    for title, number in bookmarks:
        writer.add_outline_item(title=title, page_number=number - 1)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(file := io.BytesIO())
    return file.getvalue()


def word(build):
    build(document := docx.Document())
    document.save(file := io.BytesIO())
    return file.getvalue()
