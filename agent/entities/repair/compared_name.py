"""One name that a query compares, with what it turned out to be and what else it may mean."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from agent.core.caching import cached_property
from agent.database.schema import ColumnId
from agent.entities.index.reading import UNREADABLE
from agent.entities.index.sources import Source
from agent.entities.literals.filters import Filter, Target
from agent.entities.outcomes import Unmatched
from agent.entities.ranking import MAX_CANDIDATES
from agent.entities.repair.deciding import Resolution
from agent.entities.repair.people import People, Person
from agent.entities.repair.resolving import same_but_for_case
from agent.pii.personal import PersonalColumns
from agent.text.formats import table_phrase
from agent.text.keys import twin

_MAX_NEAREST = 10


class Pick(NamedTuple):
    """A stored value in all its spellings, or one person."""

    text: str
    label: str
    targets: Sequence[Target]
    personal: tuple[str, ...]
    listed: bool = False
    """It stands for all who bear the name."""


@dataclass(eq=False)
class ComparedName:
    found: Filter
    name: Resolution
    people: People | None
    """Set if the compared column names persons."""
    in_a_list: bool
    everyone: bool
    """The question is about all who bear it."""
    personal: PersonalColumns
    by_meaning: Callable[[str, Source], list[str]]

    @property
    def place(self) -> str:
        """Where it was looked for, in words. Of a person's own name, the table says enough."""
        return table_phrase(self.found.table.name) if self.people and self.people.one_a_row else self.found.place

    @property
    def wants_one(self) -> bool:
        """If several people bear it, the asker must say which."""
        first = self.found.first
        is_alone = first.is_equality and not (first.is_pattern or first.excludes or self.in_a_list)
        return is_alone and not self.everyone and not self.name.exact

    @property
    def is_respelled(self) -> bool:
        """It is repaired in more than case and padding."""
        name = self.name
        return name.kind == "repaired" and not any(same_but_for_case(one.text, name.typed) for one in name.targets)

    @cached_property
    def bearers(self) -> list[Person]:
        """The people that a name which was found fits."""
        return self._named(self.name.targets) if self.name.is_found else []

    @cached_property
    def nearest(self) -> Sequence[Target]:
        """What a name that was not found may be, best first."""
        name = self.name
        asks = name.source and name.kind == "absent" and not name.likely and not self.found.first.is_pattern
        meant = self.by_meaning(name.typed, name.source) if asks and name.source else []
        return [*(Target(self.found.columns, (value,)) for value in meant[:2]), *name.targets]

    def picks(self, targets: Iterable[Target], most: int, *, each_person: bool) -> list[Pick]:
        picks: dict[str, Pick] = {}
        for spellings in by_value(targets):
            if len(picks) >= most:
                break
            text = spellings[0].text.strip()
            named = self._named(spellings, labelled=True) if each_person else []
            columns = (*self.found.origins, *(ColumnId(self.found.table, name) for name in spellings[0].columns))
            personal = (text,) if self.people or any(map(self.personal.kind, columns)) else ()
            whole = Pick(text, text, spellings, personal, listed=self.people is not None)
            for pick in [Pick(one.name, one.label, [one.target], one.personal) for one in named] or [whole]:
                picks.setdefault(pick.label, pick)
        return list(picks.values())[:most]

    def count(self, targets: Sequence[Target]) -> int:
        """How many people these are, or else how many values."""
        people = 0
        with suppress(*UNREADABLE):
            people = self.people.count(targets) if self.people and targets else 0
        return people or len(by_value(targets))

    def unmatched(self) -> Unmatched:
        meant = self.name.targets if self.name.is_found else self.name.likely
        picks = self.picks(meant or self.nearest, _MAX_NEAREST if meant else MAX_CANDIDATES, each_person=True)
        nearest = tuple(dict.fromkeys(pick.text for pick in picks))
        columns = tuple(ColumnId(self.found.table, name) for name in self.people.columns) if self.people else ()
        total = max(self.count(meant), len(nearest))
        return Unmatched(self.name.typed, columns or self.found.origins, nearest, total)

    def _named(self, targets: Sequence[Target], *, labelled: bool = False) -> list[Person]:
        with suppress(*UNREADABLE):
            if self.people and targets and not targets[0].fragment:
                return self.people.named(targets, labelled=labelled)
        return []


def by_value(targets: Iterable[Target]) -> list[list[Target]]:
    """The spellings of each value, together."""
    groups: dict[str, list[Target]] = {}
    for target in targets:
        groups.setdefault(twin(target.text), []).append(target)
    return list(groups.values())
