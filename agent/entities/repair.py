"""Repairs the names in a query, or says why the asker must be asked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from agent.core.answer import NameMatch
from agent.database.checked import CheckedQuery
from agent.database.schema import ColumnId, TableId
from agent.entities import rules
from agent.entities.filters import Filter, Target, filters
from agent.entities.live import UNREADABLE, LiveTable
from agent.entities.outcomes import NOT_CHECKED, Absent, Ambiguous, Option, Repaired
from agent.entities.people import MAX_READ, People, means_everyone
from agent.entities.ranking import MAX_CANDIDATES
from agent.entities.resolving import Resolution, Resolver
from agent.entities.sources import Source
from agent.pii.personal import PersonalColumns
from agent.sql.splice import Edit, splice
from agent.text.formats import phrase
from agent.text.keys import twin
from agent.text.lists import listed

_MAX_NAMES = 100
_FOUND = ("held", "widened", "repaired")


@dataclass
class Repair:
    query: CheckedQuery
    question: str
    resolver: Resolver
    personal: PersonalColumns
    person_columns: Callable[[TableId], tuple[str, ...]]
    by_meaning: Callable[[str, Source], list[str]]
    _resolved: dict[Filter, list[Resolution]] = field(default_factory=dict)
    _repairs: list[NameMatch] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)
    _subjects: list[str] = field(default_factory=list)

    def outcome(self) -> Repaired | Ambiguous | Absent:
        self._resolve()
        if doubt := self._doubt():
            return doubt
        edits = [edit for found in self._resolved for edit in self._edits(found)]
        sql = splice(self.query.sql, edits)
        for found, resolutions in self._resolved.items():
            for resolution in resolutions:
                try:
                    if namesakes := self._tell(found, resolution, sql):
                        return namesakes
                except UNREADABLE:
                    self._could_not_check(found)
        if self.resolver.index_is_down:
            self._notes.append(NOT_CHECKED)
        repairs, notes, subjects = (
            dict.fromkeys(self._repairs),
            dict.fromkeys(self._notes),
            dict.fromkeys(self._subjects),
        )
        return Repaired(sql, tuple(repairs), tuple(notes), tuple(subjects))

    def _resolve(self) -> None:
        room = _MAX_NAMES
        for found in filters(self.query, self.resolver.database):
            room -= len(found.members)
            if room < 0:
                self._could_not_check(found)
                continue
            try:
                self._resolved[found] = self.resolver.resolve(found, self.question)
            except UNREADABLE:
                self._could_not_check(found)

    def _could_not_check(self, found: Filter) -> None:
        self._notes.append(f"Names in {_place(found)} were not checked against the stored ones.")

    def _doubt(self) -> Ambiguous | Absent | None:
        """A pattern that matches nothing is a fair search, so it raises no doubt."""
        exact = {found: names for found, names in self._resolved.items() if not found.first.is_pattern}
        wanted = {found: names for found, names in exact.items() if not found.first.excludes}
        nothing_is_there = all(name.kind == "absent" for names in wanted.values() for name in names)
        for found, names in wanted.items():
            decides = found.is_required or (nothing_is_there and found.first.is_in_where)
            if decides and all(name.kind == "absent" for name in names):
                options = self._options(found, names[0])
                ask = " Did you mean this one?" if len(options) == 1 else " Did you mean one of these?"
                return Absent(self._no_such(found, [name.typed for name in names]) + (ask if options else ""), options)
        for found, names in exact.items():
            for name in names:
                if name.kind == "unclear":
                    options = self._options(found, name)
                    ask = "Did you mean this one?" if len(options) == 1 else "Which do you mean?"
                    return Ambiguous(f"Nothing in {_place(found)} is exactly “{name.typed}”. {ask}", options)
        return None

    def _no_such(self, found: Filter, names: Sequence[str]) -> str:
        seen = " that you may see" if self.resolver.database.narrows(found.table, self.query.rights) else ""
        rows = "the rows of " if seen else ""
        return f"There is no such name as {_quoted(names, 'or')} in {rows}{_place(found)}{seen}."

    def _options(self, found: Filter, name: Resolution) -> tuple[Option, ...]:
        picks: dict[str, list[Target]] = {}
        meant = self.by_meaning(name.typed, name.source) if name.source and name.kind == "absent" else []
        for target in (*(Target(found.columns, (value,)) for value in meant[:2]), *name.targets):
            picks.setdefault(twin(target.text), []).append(target)
        options: list[Option] = []
        people = self._people(found) if self._wants_one(found, name) else None
        for targets in picks.values():
            if len(options) >= MAX_CANDIDATES:
                break
            try:
                named = people.named(targets, labelled=True) if people else []
            except UNREADABLE:
                named = []
            options += [self._option(found, name, person.label, [person.target]) for person in named] or [
                self._option(found, name, targets[0].text.strip(), targets, listed=self._people(found) is not None)
            ]
        return tuple({option.label: option for option in options}.values())[:MAX_CANDIDATES]

    def _option(
        self, found: Filter, name: Resolution, label: str, targets: Sequence[Target], *, listed: bool = False
    ) -> Option:
        """Other names stay as typed, so that their repairs are made and shown when the pick is checked."""
        chosen = [
            target
            for other in self._resolved[found]
            for target in (
                targets if other is name else other.targets if other.kind == "held" else [_typed(found, other)]
            )
        ]
        edits = found.edits(chosen, self.resolver.database, self.query.sql, listed=listed)
        return Option(label, splice(self.query.sql, edits))

    def _edits(self, found: Filter) -> list[Edit]:
        names = self._resolved[found]
        if not any(name.kind in ("widened", "repaired") for name in names):
            return []
        targets = [
            target for name in names for target in (name.targets if name.kind in _FOUND else [_typed(found, name)])
        ]
        return found.edits(targets, self.resolver.database, self.query.sql)

    def _tell(self, found: Filter, name: Resolution, sql: str) -> Ambiguous | None:
        """Records what the asker should know about one name, or asks which of its bearers is meant."""
        if name.kind == "absent" and not found.first.is_pattern:
            nearest = f" The nearest is “{name.targets[0].text.strip()}”." if name.targets else ""
            self._notes.append(self._no_such(found, [name.typed]) + nearest)
        if name.kind not in _FOUND or not name.targets:
            return None
        spellings = list(dict.fromkeys(target.text for target in name.targets))
        if len(spellings) > 1 and name.kind != "held":
            verb = "left out" if found.first.excludes else "included"
            self._notes.append(f"“{name.typed}” is stored as {_quoted(spellings, 'and')}. Each is {verb}.")
        value, columns = spellings[0].strip(), name.targets[0].columns
        people = self._people(found)
        named = people.named(name.targets[:MAX_READ]) if people else []
        if people and len(named) > 1 and self._wants_one(found, name):
            edited = (
                self.query
                if sql == self.query.sql
                else self.resolver.database.check(sql, self.query.rights, self.query.parameters)
            )
            if not people.is_narrowed_to_one(edited):
                return self._namesakes(found, name, people)
        if people and len({twin(person.name) for person in named}) == 1:
            value, columns = named[0].name, people.columns
        if name.kind == "repaired" and value == name.typed == spellings[0].strip() != spellings[0]:
            self._notes.append(f"“{name.typed}” is stored with spaces around it.")
        elif name.kind == "repaired":
            table = found.table
            match = NameMatch(
                mention=name.typed,
                value=value,
                table=table.label,
                columns=columns,
                score=round(name.score, 3),
                sure=True,
                database=table.database,
            )
            self._repairs.append(match)
        if not found.first.excludes and (name.source or people):
            self._subjects.append(value)
        return None

    def _namesakes(self, found: Filter, name: Resolution, people: People) -> Ambiguous:
        named = people.named(name.targets[:MAX_READ], labelled=True)
        options = [self._option(found, name, person.label, [person.target]) for person in named[:MAX_CANDIDATES]]
        options.append(self._option(found, name, "All of them", name.targets, listed=True))
        count = f"{len(named)} or more" if len(named) == MAX_READ else str(len(named))
        more = " If it is none of these, ask again with more of the name." if len(named) > MAX_CANDIDATES else ""
        shared = name.typed if found.either and name.kind == "held" else name.targets[0].text.strip()
        return Ambiguous(
            f"{count} people in {_place(found)} are called “{shared}”. Which do you mean?{more}", tuple(options)
        )

    def _people(self, found: Filter) -> People | None:
        own = self.person_columns(found.table)
        is_name = found.pair or (found.columns == own and self.personal.kind(ColumnId(found.table, own[0])) == "name")
        if not is_name or not found.first.alias:
            return None
        live, columns = LiveTable(self.resolver.database, self.query.rights, found.table), found.pair or own
        return People(self.query, found, live, self.personal, columns, one_a_row=columns == own)

    def _wants_one(self, found: Filter, name: Resolution) -> bool:
        if not found.first.is_equality or found.first.is_pattern or found.first.excludes:
            return False
        return not means_everyone(name.typed, self.question) and not rules.asks_if_there_is(name.typed, self.question)


def _typed(found: Filter, name: Resolution) -> Target:
    return Target(found.columns[-1:], (name.typed,))


def _place(found: Filter) -> str:
    table, column = phrase(found.table.name), phrase(found.columns[0])
    is_plain = found.pair or column in ("name", "title") or column.startswith(table[:-3] or table)
    return table if is_plain else f"the {column} column of {table}"


def _quoted(texts: Sequence[str], word: str) -> str:
    return listed([f"“{text}”" for text in texts], word, limit=len(texts))
