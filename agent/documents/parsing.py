"""From a file's bytes to its passages."""

import codecs
from contextlib import suppress

from agent.core.errors import SetupError
from agent.documents.chunks import Block, Chunk, chunks
from agent.text.files import decode_prose, is_wide

KINDS = {
    ".md": "markdown", ".markdown": "markdown", ".mdx": "markdown", ".txt": "text", ".text": "text", ".rst": "text",
    ".html": "html", ".htm": "html", ".xhtml": "html", ".pdf": "pdf", ".docx": "docx",
}  # fmt: skip
UNSUPPORTED = "{} is not Markdown, text, HTML, PDF or DOCX. Save it as one of those."


def require_parsers() -> None:
    try:
        import agent.documents.markup
        import agent.documents.office  # noqa: F401
    except ImportError as error:
        raise SetupError("Reading documents needs an extra. Install askrow[documents].") from error


def parse(content: bytes, kind: str, source: str, encoding: str | None = None) -> list[Chunk]:
    """Raises a `SetupError` that names `source` and says why it cannot be read."""
    try:
        found = chunks(_blocks(content, kind, source, encoding)) if content else []
    except SetupError:
        raise
    except Exception as error:  # Parsers fail on damaged files in every way there is.
        raise SetupError(f"{source} is damaged. Open it and save it again.") from error
    if not found:
        raise SetupError(f"{source} has no text.")
    return found


def _blocks(content: bytes, kind: str, source: str, encoding: str | None) -> list[Block]:
    from bs4.dammit import EncodingDetector

    from agent.documents import markup, office

    if kind == "pdf" or content.startswith(b"%PDF-"):
        return office.pdf_blocks(content, source)
    if kind == "docx":
        return office.docx_blocks(content, source)
    if kind == "html":
        encoding = encoding or EncodingDetector.find_declared_encoding(content, is_html=True)
    read = {"html": markup.html_blocks, "markdown": markup.markdown_blocks, "text": markup.text_blocks}[kind]
    return read(decode_prose(_as_declared(content, encoding), source))


def _as_declared(content: bytes, encoding: str | None) -> bytes:
    """A declaration outlives re-saving, so it counts only for what is not plainly Unicode."""
    if not encoding or is_wide(content) or encoding.lower().startswith("utf"):
        return content
    with suppress(UnicodeError):
        # ISO-2022 is made of ASCII, which is also valid UTF-8.
        if not content.decode().isascii():
            return content
    with suppress(UnicodeError, LookupError):
        return content.decode("cp1252" if codecs.lookup(encoding).name == "iso8859-1" else encoding).encode()
    return content
