"""Repairs the names in a query, or says why the asker must be asked."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace

from agent.core.answer import NameMatch
from agent.database.checked import CheckedQuery
from agent.database.schema import ColumnId, TableId
from agent.entities.index.reading import UNREADABLE
from agent.entities.index.sources import Source
from agent.entities.literals.filters import Filter, filters
from agent.entities.outcomes import NOT_CHECKED, NOT_INDEXED, Absent, Ambiguous, Repaired
from agent.entities.repair.choices import Choices
from agent.entities.repair.compared_name import ComparedName
from agent.entities.repair.corrections import misspelling_of
from agent.entities.repair.deciding import Resolution
from agent.entities.repair.people import People
from agent.entities.repair.resolving import MAX_SOUGHT, Resolver, same_but_for_case
from agent.pii import free_text
from agent.pii.personal import PersonalColumns
from agent.text.formats import phrase
from agent.text.keys import keys, twin
from agent.text.lists import listed


@dataclass
class Repair:
    query: CheckedQuery
    question: str
    resolver: Resolver
    personal: PersonalColumns
    person_columns: Callable[[TableId], tuple[str, ...]]
    by_meaning: Callable[[str, Source], list[str]]
    _repairs: list[NameMatch] = field(default_factory=list)
    _unannounced: list[NameMatch] = field(default_factory=list)
    _notes: list[str] = field(default_factory=list)
    _subjects: list[str] = field(default_factory=list)

    def outcome(self) -> Repaired | Ambiguous | Absent:
        names = self._resolve()
        running = Choices(self.query.sql, self.resolver.database, names, repairs_are_shown=True)
        waiting = replace(running, repairs_are_shown=False)
        # A search of free text tries many words, and expects that some will find nothing.
        sql, missing = running.written({}), [one for one in _missing(names) if not self._searches_text(one.found)]
        missing = [one for one in missing if not self._is_a_spare_label(one, names)]
        shared = [one for one in names if self._is_shared(one, sql)]
        doubtful = (one for one in names if one in missing or one in shared or one.is_respelled)
        unmatched = tuple(dict.fromkeys(one.unmatched() for one in doubtful))
        if doubt := self._doubt(names, missing, shared, waiting):
            return replace(doubt, unmatched=unmatched)
        for one in names:
            if one.name.left_out:
                stored = _quoted(one.name.left_out, "and")
                self._notes.append(
                    f"The query asks for “{one.name.targets[0].text}”, which is also stored as {stored}."
                )
            if one.name.is_found and one.name.targets:
                self._tell_found(one, one in shared)
                self._tell_correction(one, names)
        doubts = [one for one in missing if one.in_a_list and one.name.likely]
        self._tell_missing(missing, doubts)
        if self.resolver.index_is_down:
            self._notes.append(NOT_CHECKED)
        elif self.resolver.index_is_behind:
            self._notes.append(NOT_INDEXED)
        return Repaired(
            sql,
            repairs=tuple(dict.fromkeys(self._repairs)),
            notes=tuple(dict.fromkeys(self._notes)),
            subjects=tuple(dict.fromkeys(self._subjects)),
            unmatched=unmatched,
            question=running.about_all(doubts) if doubts else None,
            unannounced=tuple(dict.fromkeys(self._unannounced)),
        )

    def _resolve(self) -> list[ComparedName]:
        resolved: dict[Filter, list[Resolution]] = {}
        defined = set(self.resolver.intent.defined)
        asked = (
            one
            for one in filters(self.query, self.resolver.database)
            if not (defined and defined.issuperset(one.first.texts))
        )
        for at, found in enumerate(asked):
            try:
                if at < MAX_SOUGHT and (resolutions := self.resolver.resolve(found)):
                    resolved[found] = resolutions
            except UNREADABLE:
                pass
            if found not in resolved and not free_text.holds_only(found.origins, self.resolver.database):
                self._notes.append(f"Names in {found.place} were not checked against the stored ones.")
        sizes = Counter(_list_of(found) for found, names in resolved.items() for _ in names)
        return [
            ComparedName(
                found,
                name,
                self._people(found) if len(names) <= MAX_SOUGHT or not name.is_found else None,
                in_a_list=sizes[_list_of(found)] > 1,
                everyone=self.resolver.intent.means_everyone(name.typed),
                personal=self.personal,
                by_meaning=self.by_meaning,
            )
            for found, names in resolved.items()
            for name in names
        ]

    def _searches_text(self, found: Filter) -> bool:
        return found.first.is_pattern and free_text.holds_only(found.origins, self.resolver.database)

    def _is_a_spare_label(self, one: ComparedName, names: Sequence[ComparedName]) -> bool:
        """Of a list of codes and their words, one that no row has yet. Nobody asked for it, and nothing is like it."""
        if not one.found.first.only_relabels or one.name.likely or _holds(self.question, one.name.typed):
            return False
        return any(other.name.is_found and other.found.origins == one.found.origins for other in names)

    def _people(self, found: Filter) -> People | None:
        own = self.person_columns(found.table)
        is_name = found.pair or (found.columns == own and self.personal.names_people(ColumnId(found.table, own[0])))
        if not is_name or not found.first.alias:
            return None
        live, columns = self.resolver.kept_rows(found.table), found.pair or own
        return People(self.query, found, live, self.personal, columns, one_a_row=columns == own)

    def _is_shared(self, one: ComparedName, sql: str) -> bool:
        """Several people bear the name, and nothing says that all are meant or leaves only one of them."""
        if not one.people or one.everyone or one.found.first.is_pattern or len(one.bearers) < 2:
            return False
        if one.found.first.excludes or (one.in_a_list and len(one.found.members) > 1):
            return True
        database, query = self.resolver.database, self.query
        try:
            edited = query if sql == query.sql else database.check(sql, query.rights, query.parameters)
        except UNREADABLE:
            return True
        return not one.people.is_narrowed_to_one(None if one.in_a_list else edited)

    def _doubt(
        self,
        names: Sequence[ComparedName],
        missing: Sequence[ComparedName],
        shared: Sequence[ComparedName],
        choices: Choices,
    ) -> Ambiguous | Absent | None:
        """What keeps the query from running. A pattern that matches nothing is a fair search, so it raises no doubt."""
        open_ = [one for one in missing if not one.found.first.is_pattern and not one.name.exact]
        wanted = [one for one in names if not one.found.first.excludes]
        nothing_is_there = all(one in open_ and one.name.kind == "absent" for one in wanted)
        lists: dict[Hashable, list[ComparedName]] = {}
        for one in names:
            lists.setdefault(_list_of(one.found), []).append(one)
        unfound = [members for members in lists.values() if all(one in open_ for one in members)]
        for members in unfound:
            found = members[0].found
            decides = found.is_required or (nothing_is_there and found.first.is_in_where)
            if decides and not found.first.excludes and all(one.name.kind == "absent" for one in members):
                ask = _ask(members, choices)
                return Absent(f"{self._no_such(members)}. {ask.text}".strip(), ask.options)
        for members in unfound:
            if any(one.name.kind == "unclear" for one in members):
                ask, typed = _ask(members, choices), _quoted([one.name.typed for one in members], "or")
                nothing = "Nobody is called" if members[0].people else f"Nothing in {members[0].found.place} is"
                return Ambiguous(f"{nothing} exactly {typed}. {ask.text}", ask.options)
        return next((choices.namesakes(one) for one in shared if one.wants_one), None)

    def _no_such(self, names: Sequence[ComparedName]) -> str:
        found = names[0].found
        seen = " that you may see" if self.resolver.database.narrows(found.table, self.query.rights) else ""
        rows, place = "the rows of " if seen else "", names[0].place
        if found.pair and len(found.columns) == 1 and (self.resolver.intent.same_column or names[0].name.exact):
            place = f"the {phrase(found.columns[0])} column of {place}"
        return f"There is no such name as {_quoted(_typed(names), 'or')} in {rows}{place}{seen}"

    def _tell_missing(self, missing: Sequence[ComparedName], doubts: Sequence[ComparedName]) -> None:
        """A count or a sum does not show which members of a list it lacks, so each of them is named."""
        lost: dict[tuple[Hashable, bool], list[ComparedName]] = {}
        for one in missing:
            name = one.name
            if one.in_a_list:
                lost.setdefault((_list_of(one.found), one in doubts), []).append(one)
            elif one.found.first.is_pattern and one.found.first.computed and not one.found.first.excludes:
                self._notes.append(f"Nothing in {one.found.place} matches “{name.typed}”.")
            elif name.kind == "absent" and not one.found.first.is_pattern:
                nearest = "".join(f" The nearest is “{text}”." for text in one.unmatched().nearest[:1])
                self._notes.append(f"{self._no_such([one])}.{nearest}")
        for members in lost.values():
            found, them = members[0].found, "it" if len(_typed(members)) == 1 else "them"
            typed = _quoted(_typed(members), "or")
            if found.first.is_pattern:
                fact = f"Nothing in {found.place} matches {typed}"
            elif any(one.name.kind != "absent" for one in members):
                fact = f"Nothing in {found.place} is exactly {typed}"
            else:
                fact = self._no_such(members)
            effect = f"nothing is left out for {them}" if found.first.excludes else f"the result does not cover {them}"
            self._notes.append(f"{fact}, so {effect}.")

    def _tell_found(self, one: ComparedName, is_shared: bool) -> None:
        found, name = one.found, one.name
        verb = "left out" if found.first.excludes else "included"
        spellings = list(dict.fromkeys(target.text for target in name.targets))
        if len(spellings) > 1 and name.kind != "held":
            self._notes.append(f"“{name.typed}” is stored as {_quoted(spellings, 'and')}. Each is {verb}.")
        value, columns = spellings[0].strip(), name.targets[0].columns
        if is_shared:
            count = one.count(name.targets)
            self._notes.append(f"{count:,} people in {found.place} are called “{value}”. Each is {verb}.")
        if found.first.computed:
            columns = tuple(origin.name for origin in found.origins)
        if one.people and len({twin(person.name) for person in one.bearers}) == 1:
            value, columns = one.bearers[0].name, one.people.columns
        if name.kind == "repaired":
            self._tell_repair(one, value, columns)
        if not found.first.excludes and (name.source or one.people):
            self._subjects.append(value)

    def _tell_repair(self, one: ComparedName, value: str, columns: tuple[str, ...]) -> None:
        """Case alone is not worth a word, and nor is a slip that the model made in a name which the asker got right."""
        found, name, stored = one.found, one.name, one.name.targets[0]
        match = _match(one, name.typed, value, columns)
        is_moved = len(stored.columns) == 1 and stored.columns[0] not in found.columns
        is_the_askers = _holds(self.question, stored.text) and not _holds(self.question, name.typed)
        if (one.is_respelled and not is_the_askers) or (is_moved and not same_but_for_case(value, name.typed)):
            self._repairs.append(match)
            return
        self._unannounced.append(match)
        if is_moved:
            self._notes.append(f"“{name.typed}” was found in the {phrase(stored.columns[0])} column.")
        elif len(name.targets) == 1 and stored.text != stored.text.strip():
            self._notes.append(f"“{name.typed}” is stored with spaces around it.")

    def _tell_correction(self, one: ComparedName, names: Sequence[ComparedName]) -> None:
        """The model's own repair of a value that is not indexed, such as an array's member."""
        computed, value = one.found.first.computed, one.name.targets[0].text.strip()
        if not computed or not computed.operand.is_whole or one.name.source or one.is_respelled:
            return
        compared = {each.name.typed.casefold() for each in names}
        if not _holds(self.question, value) and (typed := misspelling_of(value, self.question, compared)):
            self._repairs.append(_match(one, typed, value, tuple(origin.name for origin in one.found.origins)))


def _match(one: ComparedName, mention: str, value: str, columns: tuple[str, ...]) -> NameMatch:
    table = one.found.table
    return NameMatch(
        mention=mention,
        value=value,
        table=table.label,
        columns=columns,
        score=round(one.name.score, 3),
        sure=True,
        database=table.database,
    )


def _list_of(found: Filter) -> Hashable:
    return id(found.alternatives), found.table, found.pair or found.columns, found.place


def _missing(names: Sequence[ComparedName]) -> list[ComparedName]:
    """Those that match nothing. A name that is tried in two ways, and found in one of them, is not missing."""
    found = {(id(one.found.alternatives), twin(one.name.typed)) for one in names if one.name.is_found}
    return [
        one
        for one in names
        if one.name.typed.strip() and (id(one.found.alternatives), twin(one.name.typed)) not in found
    ]


def _ask(members: Sequence[ComparedName], choices: Choices) -> Ambiguous:
    doubts = [one for one in members if one.name.likely]
    return choices.about_all(doubts) if len(members) > 1 and doubts else choices.about_one(members[0])


def _holds(text: str, name: str) -> bool:
    return f" {' '.join(keys(name))} " in f" {' '.join(keys(text))} "


def _typed(names: Sequence[ComparedName]) -> list[str]:
    """Each once, though a query may compare it twice."""
    return list(dict.fromkeys(one.name.typed for one in names))


def _quoted(texts: Sequence[str], word: str) -> str:
    return listed([f"“{text}”" for text in texts], word, limit=len(texts))
