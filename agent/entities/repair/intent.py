"""What the writer of a query says about the names in it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from agent.text.keys import keys, twin


@dataclass(frozen=True)
class Intent:
    exact: Collection[str] = ()
    """Values whose spelling is meant as it stands."""
    everyone: bool | Collection[str] = False
    """The question is about all who bear a name: any name, or one of these."""
    same_column: bool = False
    """A given name is meant as a given name, and a surname as a surname."""
    defined: Collection[str] = ()
    """Texts from a metric's definition, which are not the writer's and are not checked."""

    def is_exact(self, typed: str) -> bool:
        return _is_among(typed, self.exact)

    def means_everyone(self, typed: str) -> bool:
        return self.everyone if isinstance(self.everyone, bool) else _is_among(typed, self.everyone)


def _is_among(typed: str, names: Iterable[str]) -> bool:
    """What is said of Smyth holds for Mary Smyth, and the other way round: a query may compare a name in halves."""
    ours = set(keys(typed))
    return any(
        twin(name) == twin(typed) or (ours and (theirs := set(keys(name))) and (ours <= theirs or theirs <= ours))
        for name in names
    )
