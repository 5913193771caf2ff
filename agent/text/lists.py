"""Lists in a sentence."""

from collections.abc import Sequence


def listed(items: Sequence[str], word: str = "and", limit: int = 6) -> str:
    if len(items) > limit:
        items = [*items[: limit - 1], f"{len(items) - limit + 1} more"]
    return f" {word} ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)
