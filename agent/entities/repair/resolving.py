"""Looks for each name of a filter among the values that the asker can see."""

import glob
import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from rapidfuzz import process
from sqlglot import exp

from agent.config.names import NameSettings
from agent.core.errors import SetupError, Unavailable
from agent.database.database import Database
from agent.database.default_filters.applying import keeping
from agent.database.rights import Rights
from agent.database.schema import ColumnId, TableId
from agent.entities import ranking
from agent.entities.index import discovery
from agent.entities.index.lookup import Lookup, Stored
from agent.entities.index.sources import Source
from agent.entities.index.store import Store
from agent.entities.literals.comparisons import Computed
from agent.entities.literals.filters import Filter, Target
from agent.entities.literals.operands import Operand
from agent.entities.live import LiveTable
from agent.entities.matching import fragments, rules
from agent.entities.matching.rules import Nearness
from agent.entities.matching.scoring import fit
from agent.entities.repair.deciding import Resolution, decide, with_all_likely
from agent.entities.repair.intent import Intent
from agent.entities.synonyms import Synonyms
from agent.text.keys import keys, twin

log = logging.getLogger(__name__)

_MAX_LIVE_VALUES = 20_000
"""A column that is not indexed, such as a view's, is read whole if it has fewer values than this."""
_FEW_VALUES = 8
_MAX_CATEGORIES = 300
"""A column of no more values than this is read whole, to find what initials stand for."""
MAX_SOUGHT = 100
"""Names of one query that are looked for in the index."""
_LIKE_FOLDS = ("sqlite",)
"""The dialects whose LIKE always ignores case."""


class Resolver:
    def __init__(
        self,
        database: Database,
        store: Store,
        rights: Rights,
        settings: NameSettings,
        synonyms: Synonyms,
        intent: Intent,
        include: Collection[str] | None = None,
    ) -> None:
        """`include` names the default filters that are lifted. None if the query gets none at all."""
        self._include = include
        self.database, self.rights, self.intent = database, rights, intent
        self.index_is_down = self.index_is_behind = False
        self._room = MAX_SOUGHT
        self._taken: dict[Operand, tuple[set[str], bool] | None] = {}
        self._store, self._settings, self._synonyms = store, settings, synonyms

    def kept_rows(self, table: TableId) -> LiveTable:
        kept = "" if self._include is None else keeping(self.database, table, self.rights, self._include)
        return LiveTable(self.database, self.rights, table, kept=kept)

    def resolve(self, found: Filter) -> list[Resolution]:
        """Empty if the names cannot be checked."""
        if found.first.computed:
            name = self._resolve_computed(found, found.first.computed)
            return [name if found.first.computed.slot.repeat else _with_one_value(name)] if name else []
        live, members = LiveTable(self.database, self.rights, found.table), found.members
        rows = live.texts(found.columns, found.test, rows=1_000 + 2 * len(members))
        held = [Target.of(found.columns, parts) for parts in rows]
        if held and (found.either or found.first.is_pattern):
            return [Resolution(members[0], "held", held if found.either else ())]
        by_letters = defaultdict(list)
        for target in held:
            by_letters[_letters(target.text)].append(target)
        # The database may take for equal what is not equal here, such as a UUID and its text.
        is_explained = by_letters.keys() <= set(map(_letters, members))
        resolutions = []
        for typed in members:
            own = (
                held if len(members) == 1 else [one for one in by_letters[_letters(typed)] if _is_same(one.text, typed)]
            )
            if not own:
                name = self._preferring_kept(found, self._seek(found, typed, live))
                if name.kind == "unknown" and not is_explained:
                    name = Resolution(typed, "held", [found.as_typed(typed)])
            elif len(members) > MAX_SOUGHT:
                name = Resolution(typed, "held", own)
            else:
                name = self._widen(found, typed, own, live)
            resolutions.append(replace(name, exact=self.intent.is_exact(typed)))
        return resolutions

    def _preferring_kept(self, found: Filter, name: Resolution) -> Resolution:
        """A slip is likelier to be one in the name of a row that counts than in that of its deleted duplicate."""
        live = self.kept_rows(found.table)
        if not live.kept or not name.targets or any(twin(one.text) == twin(name.typed) for one in name.targets):
            return name
        kept = self._seek(found, name.typed, live)
        return kept if kept.is_found or (kept.likely and not name.is_found) else name

    def _resolve_computed(self, found: Filter, computed: Computed) -> Resolution | None:
        operand, typed = computed.operand, computed.slot.text
        if operand not in self._taken:
            self._taken[operand] = None  # A reading that fails is not tried again for each member of a list.
            self._taken[operand] = operand.read(self.database, self.rights) if operand.selects else None
        if not (taken := self._taken[operand]):
            return None
        values, is_all = taken
        source, indexed = (
            self._indexed(found, typed, exactly=False) if operand.is_whole and not operand.key else (None, [])
        )
        if not is_all:
            near = [_part(one.stored, found.columns).text for one in ranking.rank(typed, indexed, self._synonyms)[:10]]
            more, is_settled = operand.read(self.database, self.rights, [typed, *filter(None, near)])
            values, is_all = values | more, is_settled and computed.is_search
        # A piece of a value is no name, and a text inside a literal could not be masked once it was respelled.
        exact = self.intent.is_exact(typed) or not operand.is_whole or computed.slot.keys is not None
        person = bool(source and source.person)
        searched = Source(table=found.table, columns=(operand.key or found.columns[0],), person=person)
        look = self._search_among if computed.is_search else self._seek_among
        name = look(found, typed, sorted(filter(None, values)), searched, exact)
        return replace(name, source=source, exact=exact) if name.is_found or is_all or source else None

    def _seek_among(self, found: Filter, typed: str, values: Sequence[str], source: Source, exact: bool) -> Resolution:
        is_twin = same_but_for_case if self.intent.is_exact(typed) or not keys(typed) else _is_spelling
        twins = sorted((value for value in values if is_twin(value, typed)), key=lambda value: value != typed)
        if twins:
            targets = [Target(found.columns, (value,)) for value in twins]
            return Resolution(typed, "repaired" if twins[0] != typed else "widened" if twins[1:] else "held", targets)
        near = [value for value, _, _ in process.extract(typed, values, processor=twin, limit=_MAX_CATEGORIES)]
        ranked = ranking.rank(typed, [Stored.of(source, (value,)) for value in near], self._synonyms)
        scores = {Target(found.columns, stored.parts): score for score, stored in ranked[:60]}
        is_name = discovery.may_hold_names(source.columns[0]) and discovery.look_like_names(source.columns[0], near)
        name = (
            decide(typed, scores, source, self._synonyms, exact or not is_name)
            if keys(typed)
            else Resolution(typed, "absent")
        )
        if not name.targets and len(values) <= _FEW_VALUES:
            return replace(name, targets=[Target(found.columns, (value,)) for value in values])
        return name

    def _search_among(
        self, found: Filter, typed: str, values: Sequence[str], source: Source, exact: bool
    ) -> Resolution:
        node, pattern = found.first.node, found.first.texts[0]
        folds = isinstance(node, exp.ILike) or (isinstance(node, exp.Like) and self.database.dialect in _LIKE_FOLDS)
        if _any_like(map(str.lower, values), pattern.lower()) if folds else _any_like(values, pattern):
            return Resolution(typed, "held")
        runs = sorted({run for value in values for run in re.findall(re.escape(typed), value, re.IGNORECASE)})
        if not runs and keys(typed) and not found.first.has_inner_wildcard:
            near = [value for value, _, _ in process.extract(typed, values, processor=twin, limit=60)]
            runs = fragments.respellings(typed, near, person=source.person, exactly=exact)
        runs = [run for run in runs if _any_like(values, pattern.replace(typed, run))]
        targets = [Target(found.columns, (run,), fragment=True) for run in runs]
        return Resolution(typed, "repaired" if targets else "absent", targets)

    def _lookup(self, found: Filter) -> Lookup | None:
        """The index of the filter's column, if it has one."""
        if self.index_is_down:
            return None
        everything, pending = self._store.lookup(self.rights)
        if found.table in pending and any(map(discovery.may_hold_names, found.columns)):
            self.index_is_behind = True
            self._store.want(found.table)
        for source in everything.sources.values():
            if source.table == found.table and set(found.columns) <= set(source.columns):
                return everything.only(source)
        return None

    def _indexed(self, found: Filter, typed: str, *, exactly: bool) -> tuple[Source | None, list[Stored]]:
        try:
            if not (lookup := self._lookup(found)):
                return None, []
            [source] = lookup.sources.values()
            if not exactly:
                return source, ranking.fetch(typed, lookup, self._synonyms)
            if len(source.columns) == len(found.columns):
                return source, lookup.whole([keys(typed)])
            return source, lookup.sharing([{word: 1} for word in keys(typed)[:3]]) if keys(typed) else []
        except (Unavailable, SetupError) as error:
            log.warning("Names were not checked. %s", error)
            self.index_is_down = True
            return None, []

    def _widen(self, found: Filter, typed: str, held: list[Target], live: LiveTable) -> Resolution:
        """A value that the column holds is never replaced. Its twins are added."""
        source, values = self._indexed(found, held[0].text, exactly=True)
        spellings = {_part(stored, found.columns) for stored in values}
        twins = [one.parts for one in spellings - set(held) if _is_twin(one, held[0])]
        if self.intent.is_exact(typed):
            twins = [parts for parts in twins if same_but_for_case(" ".join(parts), held[0].text)]
        more = [Target(held[0].columns, parts) for parts in sorted(live.holding(held[0].columns, twins))]
        return Resolution(typed, "widened" if more else "held", held + more, source=source)

    def _seek(self, found: Filter, typed: str, live: LiveTable) -> Resolution:
        if not keys(typed) or not any(map(str.isalpha, typed)) or len(typed) > 1_000 or not self._room:
            return Resolution(typed, "unknown")
        self._room -= 1
        source, values = self._indexed(found, typed, exactly=False)
        columns = source.columns if source else found.pair or found.columns
        searched = source or Source(table=found.table, columns=columns, person=bool(found.pair))
        # Asked of the table, since the index may be older than the row and has no codes.
        spellings = {typed, *typed.split()} if len(columns) > 1 else {typed}
        lowered = {" ".join(text.lower().split()) for text in spellings}
        fresh = live.texts(columns, " OR ".join(live.among(name, lowered, "LOWER(TRIM({}))") for name in columns))
        whole = self._whole_column(found, source, columns, live)
        fresh += whole or ()
        ranked = ranking.rank(typed, [*values, *(Stored.of(searched, parts) for parts in fresh)], self._synonyms)
        unchecked = [item.stored.parts for item in ranked[:200] if item.stored.parts not in fresh]
        present = live.holding(columns, unchecked).union(fresh)
        if found.first.has_inner_wildcard:
            near = [Target.of(columns, item.stored.parts) for item in ranked if item.stored.parts in present]
            return Resolution(typed, "absent", near[:60], source=source)
        if found.first.is_pattern and "%" in found.first.texts[0] and not found.pair:
            seen = [item.stored.value for item in ranked if item.stored.parts in present]
            return self._respell(found, typed, seen[:60], searched, live)
        exact = self.intent.is_exact(typed)
        pinned = not found.first.alias or (len(found.columns) == 1 and self.intent.same_column)
        scores: dict[Target, float] = {}
        for score, stored in [item for item in ranked if item.stored.parts in present][:60]:
            if (target := _part(stored, found.columns) if pinned else _reading(typed, stored)).parts:
                scores.setdefault(target, score)
        twins = [target for target in scores if twin(target.text) == twin(typed)]
        if exact:
            # An accent is a part of a spelling, and a lone word that is insisted on stays in its column.
            twins = [
                target
                for target in twins
                if same_but_for_case(target.text, typed)
                and (len(target.columns) > 1 or set(target.columns) <= set(found.columns))
            ]
        if twins:
            return Resolution(typed, "repaired", twins, source=source)
        if not source and whole is None:
            return Resolution(typed, "unknown")
        decision = decide(typed, scores, searched, self._synonyms, exact)
        if len(decision.likely) > 1 and len(columns) == 1:
            decision = with_all_likely(decision, columns[0], searched.person, live)
        if decision.kind != "absent" or searched.person:
            return decision
        if fragments.initials(typed) and searched.count <= _MAX_CATEGORIES:
            everything = [Target.of(columns, parts) for parts in whole or live.texts(columns, rows=_MAX_CATEGORIES)]
            short = [one for one in everything if one.parts and fragments.abbreviates(typed, one.text)]
            decision = replace(
                decision, targets=list(dict.fromkeys([*short, *decision.targets])), likely=short or decision.likely
            )
        if not decision.targets and whole and len(whole) <= _FEW_VALUES:
            return Resolution(typed, "absent", [Target.of(columns, parts) for parts in whole], source=source)
        return decision

    def _respell(self, found: Filter, typed: str, values: Sequence[str], source: Source, live: LiveTable) -> Resolution:
        """A pattern stays a pattern, so that it finds every value with those words and not only the nearest."""
        exact = self.intent.is_exact(typed)
        runs = fragments.respellings(typed, values, person=source.person, exactly=exact or discovery.is_code(source))
        runs = [run for run in runs if not exact or same_but_for_case(run, typed)]
        targets = [Target(found.columns, (run,), fragment=True) for run in runs]
        column = self.database.quote(found.columns[0])
        if not targets or not live.texts(found.columns, found.like(column, targets, self.database), rows=1):
            return Resolution(typed, "absent", [Target(found.columns, (value,)) for value in values], source=source)
        return Resolution(typed, "repaired", targets, fit(keys(typed), keys(runs[0]), person=False).score)

    def _whole_column(
        self, found: Filter, source: Source | None, columns: Sequence[str], live: LiveTable
    ) -> list[tuple[str, ...]] | None:
        """All values of a column of names that is tiny, or not indexed although nothing forbids that."""
        if source and source.count > _FEW_VALUES:
            return None
        if not source:
            column = ColumnId(found.table, found.columns[0])
            if self.index_is_down or discovery.is_listed(column, self._settings.skip):
                return None
            if not discovery.may_hold_names(column.name):
                return None
        values = [parts for parts in live.texts(columns, rows=_MAX_LIVE_VALUES + 1) if any(parts)]
        if len(values) >= _MAX_LIVE_VALUES:
            return None
        sample = [" ".join(parts) for parts in values[:: len(values) // 200 + 1]]
        return values if source or discovery.look_like_names(columns[0], sample) else None


def _with_one_value(name: Resolution) -> Resolution:
    """For a place in the query where several values cannot stand, so that "All of them" cannot be offered either."""
    if not name.is_found:
        return replace(name, likely=name.likely[:1])
    left_out = [target.text for target in name.targets[1:]]
    return replace(
        name, kind="held" if name.kind == "widened" else name.kind, targets=name.targets[:1], left_out=left_out
    )


def _any_like(values: Iterable[str], pattern: str) -> bool:
    wildcards = glob.escape(pattern).replace("%", "*").replace("_", "?")
    return any(fnmatchcase(value, wildcards) for value in values)


def _is_spelling(one: str, other: str) -> bool:
    return twin(one) == twin(other)


def same_but_for_case(one: str, other: str) -> bool:
    """Padding aside, too."""
    return one.casefold().split() == other.casefold().split()


def _letters(text: str) -> str:
    return "".join(sorted(keys(text)))


def _is_same(one: str, other: str) -> bool:
    return twin(one) == twin(other) or (" " in one and sorted(keys(one)) == sorted(keys(other)))


def _is_twin(one: Target, other: Target) -> bool:
    return one.columns == other.columns and list(map(twin, one.parts)) == list(map(twin, other.parts))


def _part(stored: Stored, columns: Sequence[str]) -> Target:
    return Target.of(columns, [stored.parts[stored.source.columns.index(column)] for column in columns])


def _reading(typed: str, stored: Stored) -> Target:
    """As much of a person's name as was typed: the surname, the given name, or both."""
    columns = stored.source.columns
    whole = Target.of(columns, stored.parts)
    if len(whole.columns) == 1 or len(keys(typed)) >= len(stored.words):
        return whole
    readings = [_part(stored, [column]) for column in reversed(columns)]
    best = min(readings, key=lambda one: rules.nearness(typed, one.text, person=True))
    is_near = rules.nearness(typed, best.text, person=True) < Nearness.FAR
    return best if is_near else whole
