"""Text files as people save them: any common encoding, with or without a byte order mark, and any line ending."""

import codecs
import re
from pathlib import Path

from agent.core.errors import SetupError

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NOT_LATIN = re.compile(rb"[\x80-\xff]{4}")
_DOS_END_OF_FILE = "\x1a"


def read_text(path: Path, max_bytes: int = 20_000_000) -> str:
    """The file's text, with `\\n` ending its lines. Raises a `SetupError` that names the file."""
    if path.is_dir():
        raise SetupError(f"{path} is a folder. Name a file.")
    try:
        with path.open("rb") as file:
            content = file.read(max_bytes + 1)
    except FileNotFoundError:
        raise SetupError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}.") from None
    if len(content) > max_bytes:
        raise SetupError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
    return decode_text(content, str(path))


def decode_text(content: bytes, source: str) -> str:
    """`source` names the content in errors."""
    try:
        text = _decoded(content)
    except UnicodeDecodeError:
        raise SetupError(f"{source} is damaged, or in an unknown encoding. Save it as UTF-8.") from None
    text = text.rstrip("\x00" + _DOS_END_OF_FILE)
    if "\x00" in text or text.startswith(("{\\rtf", "%PDF-")):
        raise SetupError(f"{source} is not plain text. Save it as plain text in UTF-8.")
    # Joining two files leaves a mark in the middle.
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def wide_encoding(start: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec of content that starts so, if it is one of those."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    # With no mark, Latin text in UTF-16 shows as a zero in every other byte.
    even, odd = start[:400:2], start[1:400:2]
    if odd.count(0) > len(odd) / 2 and even.count(0) <= len(even) / 10:
        return "utf-16-le"
    if even.count(0) > len(even) / 2 and odd.count(0) <= len(odd) / 10:
        return "utf-16-be"
    return None


def _decoded(content: bytes) -> str:
    if encoding := wide_encoding(content):
        return content.decode(encoding)
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        return content.decode()
    except UnicodeDecodeError:
        pass
    # Detectors misjudge a few accents among ASCII, which nearly always come from Western Windows.
    if _NOT_LATIN.search(content):
        from charset_normalizer import from_bytes

        if best := from_bytes(content).best():
            return str(best)
    return b"".join(map(_line_as_utf8, content.splitlines(keepends=True))).decode()


def _line_as_utf8(line: bytes) -> bytes:
    """Line by line, because a UTF-8 file may have had lines added by a program that writes Windows-1252."""
    try:
        line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252").encode()
    return line
