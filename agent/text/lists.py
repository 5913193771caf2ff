"""Lists in a sentence."""

from collections.abc import Sequence

_MAX_LISTED = 6


def listed(items: Sequence[str], word: str = "and") -> str:
    if len(items) > _MAX_LISTED:
        items = [*items[: _MAX_LISTED - 1], f"{len(items) - _MAX_LISTED + 1} more"]
    return f" {word} ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)
