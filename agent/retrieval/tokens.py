"""How many tokens a model will take a schema for."""

import math
import re
from collections.abc import Iterable

_PIECE = re.compile(r"[A-Z]?[a-z]{1,8}|[A-Z]{1,3}|[^\sA-Za-z\d]{1,2}(?<=[ -~])|\S|\n", re.ASCII)


def estimate_tokens(text: str) -> int:
    """On the high side for common tokenisers, which cut capitals, digits and other scripts finer than prose."""
    return math.ceil(max(len(_PIECE.findall(text)) * 1.11, len(text.encode()) / 4)) + 1


def within(tokens: int, texts: Iterable[str]) -> list[str]:
    """The first of `texts`, as many as fit."""
    taken = []
    for text in texts:
        tokens -= estimate_tokens(text)
        if tokens < 0:
            break
        taken.append(text)
    return taken
