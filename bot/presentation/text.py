"""Text made safe to show, and cut to size."""

import re
import unicodedata

# Control characters, marks that reverse the text after them, and halves of surrogate pairs, which cannot be encoded.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_STRAIGHT = str.maketrans("“”‘’\N{NO-BREAK SPACE}", "\"\"'' ")


def straightened(typed: str) -> str:
    """Without the curly quotes and hard spaces that chat clients put in, which would break SQL and names."""
    return typed.translate(_STRAIGHT).strip()


def length(text: str) -> int:
    """In UTF-16 units, the strictest way in which a platform counts."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def clip(text: str, limit: int) -> str:
    """Printable, and at most `limit` long. An ellipsis marks a cut."""
    text = text.strip()
    cut = len(text) > limit
    text = _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text[:limit].replace("\r\n", "\n"))
    if not cut and length(text) <= limit:
        return text
    return text.encode("utf-16-le")[: 2 * (limit - 1)].decode("utf-16-le", "ignore").rstrip() + "…"


def line(text: str, limit: int) -> str:
    """Like `clip`, on one line."""
    return clip(" ".join(text.split(maxsplit=limit)), limit)


def width(text: str) -> int:
    """How many columns the text takes in a fixed-width font."""
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
