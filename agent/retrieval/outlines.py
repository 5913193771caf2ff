"""A table in one line: the names of its columns, or how they differ from those of a table above it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from agent.core.caching import cached_property
from agent.database.schema import TableId

_MIN_SHARED = 5


@dataclass(frozen=True)
class Outline:
    table: TableId
    title: str
    shown: Collection[str]
    parts: dict[str, str]
    """The columns that are shown and that every member has: each as it is written with its keys, and its name."""
    tail: tuple[str, ...]
    """Compound keys, the columns of only some members, and how many were left out."""
    remark: str
    is_uniform: bool
    """False for a family whose members differ."""

    def nearest(self, others: Iterable["Outline"]) -> "Outline | None":
        """The one that it is much shorter to refer to than to repeat."""
        best, saved = None, max(_MIN_SHARED, len(self.parts) / 2) - 1
        for other in others if len(self.parts) >= _MIN_SHARED else ():
            if other.is_uniform and other.table.database == self.table.database:
                saving = 2 * len(self._texts & other._texts) - len(other.parts)
                if saving > saved:
                    best, saved = other, saving
        return best

    def written(self, model: "Outline | None" = None) -> str:
        parts = [", ".join(self.parts)]
        if model:
            names = set(self.parts.values())
            extra = [text for text in self.parts if text not in model.parts]
            lacking = [name for name in model.parts.values() if name not in names]
            parts = [f"the columns shown for {model.title}"]
            parts += [f"{word} {', '.join(some)}" for word, some in (("without", lacking), ("plus", extra)) if some]
        return f"{self.title}({'; '.join(filter(None, (*parts, *self.tail)))}){self.remark}"

    @cached_property
    def _texts(self) -> frozenset[str]:
        return frozenset(self.parts)
