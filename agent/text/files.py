"""Text files as people save them: any common encoding, with or without a byte order mark, and any line ending."""

import re
from contextlib import suppress
from json import detect_encoding
from pathlib import Path

import chardet

from agent.core.errors import SetupError

_WESTERN = ("cp1252",)
_OTHER_SCRIPTS = ("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "gb18030", "cp949", "big5")
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}")
"""Without such a run only one code page is named, since 'São Paulo' would otherwise be a matter of odds."""
_DOS_END_OF_FILE = "\x1a"


def read_file(path: Path, max_bytes: int = 20_000_000) -> bytes:
    """Raises a `SetupError` that names the file."""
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
    return content


def read_text(path: Path, max_bytes: int = 20_000_000) -> str:
    return decode_text(read_file(path, max_bytes), str(path))


def decode_text(content: bytes, source: str) -> str:
    """Western lines are read one by one, since programs append them in their own encoding. `source` is for errors."""
    if is_wide(content) or _OTHER_SCRIPT.search(content):
        return decode_prose(content, source)
    lines = content.rstrip(b"\0").splitlines(keepends=True)
    return _plain("".join(line.decode() if line.isascii() else _decoded(line, source) for line in lines), source)


def decode_prose(content: bytes, source: str) -> str:
    """A document, which is written in one go and so in one encoding."""
    return _plain(_decoded(content, source), source)


def is_wide(start: bytes) -> bool:
    """Content that starts so is UTF-16 or UTF-32, where a line does not end in a single byte."""
    return not detect_encoding(start).startswith("utf-8")


def _decoded(content: bytes, source: str) -> str:
    if not is_wide(content):
        with suppress(UnicodeDecodeError):  # Nothing else is valid UTF-8 by chance, and guessing is slow.
            return content.decode()
    unicode = detect_encoding(content)  # Left to itself, chardet can swap the bytes of UTF-16 that has no mark.
    named = ("ascii", unicode, *_WESTERN, *(_OTHER_SCRIPTS if _OTHER_SCRIPT.search(content) else ()))
    found = chardet.detect(content, include_encodings=named, max_bytes=len(content) + 1, compat_names=False)
    try:
        return content.decode(found["encoding"] or unicode)
    except UnicodeDecodeError:
        raise SetupError(f"{source} is damaged, or in an unknown encoding. Save it as UTF-8.") from None


def _plain(text: str, source: str) -> str:
    """With `\\n` ending its lines."""
    text = text.rstrip("\x00" + _DOS_END_OF_FILE)
    if "\x00" in text or text.startswith(("{\\rtf", "%PDF-")):
        raise SetupError(f"{source} is not plain text. Save it as plain text in UTF-8.")
    # Joining two files leaves a mark in the middle.
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
