"""Puts a query through the guard's layers."""

from collections.abc import Mapping, Set
from dataclasses import replace
from functools import lru_cache

from agent.config.databases import DatabaseSettings
from agent.core.caching import cached_property
from agent.core.errors import BadQuery
from agent.core.table import Cell
from agent.database.catalog import Catalog
from agent.database.checked import CheckedQuery, Statement
from agent.database.guard.annotation import annotate
from agent.database.guard.clock import Clock
from agent.database.guard.closures import NONE, Closures, columns_under
from agent.database.guard.policy import Policy
from agent.database.guard.resolving import ASKER_EMAIL, placeholders, resolve
from agent.database.guard.rewriter import SLOT, Rewriter
from agent.database.guard.scope import Binding, Field
from agent.database.guard.syntax import Parsed
from agent.database.guard.views import Views
from agent.database.guard.wildcards import thinned
from agent.database.rights import UNRESTRICTED, Rights
from agent.database.rules.rule import key_of
from agent.database.schema import ColumnId, TableId, Target


class Guard:
    """For one reading of a database. Threads that race to fill its caches only repeat work."""

    def __init__(self, name: str, catalog: Catalog, settings: DatabaseSettings, closures: Closures = NONE) -> None:
        self.catalog = catalog
        self.closures = closures
        self._name = name
        self._settings = settings
        self._functions = {function.lower() for function in settings.functions}
        self.views = Views(catalog, self._functions)
        self._roles: dict[Rights, tuple[Policy, Rewriter]] = {}
        self._unrestricted: dict[Rights, bool] = {}
        self.check_shared = lru_cache(maxsize=256)(lambda sql, rights: self.check(sql, rights, {}))
        """For callers that only run the query: its tree is shared between them."""

    def shows_all(self, rights: Rights) -> bool:
        """Whether these rights see all that Askrow itself does."""
        if (rules := _rules_of(rights)) not in self._unrestricted:
            own, full = self.policy(rules), self.policy(UNRESTRICTED)
            self._unrestricted[rules] = not own.narrowed and own.hidden.keys() == full.hidden.keys()
        return self._unrestricted[rules]

    def policy(self, rights: Rights) -> Policy:
        return self._role(rights)[0]

    @cached_property
    def also_personal(self) -> dict[str, frozenset[Target]]:
        """By the key of each `personal` rule, what it protects although no such rule names it."""
        catalog, found = self.catalog, {}
        settled = {one for rule in self._settings.personal for one in catalog.named(rule)}
        for rule in self._settings.personal:
            key = key_of("personal", rule)
            escaped = self.closures.escaped.get(key, frozenset())
            under = self.closures.unaccepted(key, columns_under([*catalog.named(rule), *escaped], catalog, self.views))
            found[key] = frozenset(
                one for one in (escaped | under) - settled if not (isinstance(one, ColumnId) and one.table in settled)
            )
        return found

    def check(self, sql: str, rights: Rights, parameters: Mapping[str, Cell]) -> CheckedQuery:
        policy, rewriter = self._role(rights)
        try:
            parsed, binding = resolve(sql, self.catalog, policy.hidden, self._functions)
            dialect = self.catalog.spelling.dialect
            clock = Clock(parsed, binding, dialect, rights.time_zone, self._settings.time_zone)
            pieces = tuple(rewriter.rewrite(parsed, binding, clock, parameters).split(SLOT))
        except RecursionError:
            raise BadQuery("The query is nested too deeply. Simplify it.") from None
        if missing := placeholders(parsed) - parameters.keys() - {ASKER_EMAIL}:
            raise BadQuery(f"The query has no value for :{min(missing)}. Write the value itself.")
        # An unknown address is NULL, which equals nothing: not even an empty cell.
        values = {**parameters, ASKER_EMAIL: rights.email or None}
        tables = tuple(binding.read)
        cut = (wildcard.last.id for wildcard in binding.wildcards.values() if wildcard.skips)
        narrowed = tuple(dict.fromkeys((*(one for table in tables for one in policy.narrowed.get(table, ())), *cut)))
        annotate(binding, self.catalog.spelling, lambda field: self._parts_of(field, binding))
        return CheckedQuery(
            database=self._name,
            dialect=dialect,
            rights=rights,
            parameters=dict(parameters),
            sql=parsed.sql,
            tree=parsed.tree,
            scopes=tuple(binding.scopes),
            tables=tables,
            narrowed=narrowed,
            lineage=tuple(self._lineage(output, binding) for output in binding.outputs),
            statement=replace(self._statement(pieces, values, tables, rewriter), time_zone=clock.session_zone),
            headings=tuple((value, self._lineage(column, binding)) for value, column in binding.headings),
        )

    def resolve(self, sql: str, rights: Rights) -> tuple[Parsed, Binding]:
        """For edits to the text of a query that has been checked."""
        return resolve(sql, self.catalog, self.policy(rights).hidden, self._functions)

    def check_filters(self, rights: Rights) -> None:
        """Raises SetupError for a row filter that is not a condition on its table."""
        policy, rewriter = self._role(rights)
        for table in policy.narrowed.keys() - policy.hidden.keys():
            rewriter.filtered(self.catalog.tables[table])

    def _parts_of(self, field: Field, binding: Binding) -> frozenset[ColumnId]:
        shows = frozenset(one for one in field.shows if one.table in self.catalog.tables)
        return thinned(shows, binding.wildcards.values(), self._personal_rules) if binding.wildcards else shows

    def _lineage(self, field: Field, binding: Binding) -> frozenset[ColumnId] | None:
        found = self.views.lineage(field.shows)
        views = (self.views.trace(one.table) for one in found or () if self.catalog.tables[one.table].is_view)
        wildcards = [
            one for each in (binding, *(view.binding for view in views if view)) for one in each.wildcards.values()
        ]
        return thinned(found, wildcards, self._personal_rules) if found and wildcards else found

    @cached_property
    def _personal_rules(self) -> list[Set[Target]]:
        """What each rule on personal data names."""
        named = [{*self.catalog.named(rule)} for rule in self._settings.personal]
        cleared = [
            {*self.catalog.named(rule, opens=True)}
            for rule in (*self._settings.not_personal, *self._settings.free_text)
        ]
        return [*named, *cleared, *self.also_personal.values()]

    def _role(self, rights: Rights) -> tuple[Policy, Rewriter]:
        rules = _rules_of(rights)
        if rules not in self._roles:
            policy = Policy(self._name, self.catalog, self.views, self._settings, rules, self.closures)
            self._roles.setdefault(rules, (policy, Rewriter(self.catalog, self.views, policy, self._functions)))
        return self._roles[rules]

    def _statement(
        self, pieces: tuple[str, ...], values: Mapping[str, Cell], tables: tuple[TableId, ...], rewriter: Rewriter
    ) -> Statement:
        found: set[TableId] = set()
        pending, traced = set(tables), True
        while pending:
            found.add(table := pending.pop())
            pending |= rewriter.filter_reads.get(table, set()) - found
            if self.catalog.tables[table].is_view:
                view = self.views.trace(table)
                traced &= view is not None
                pending |= set(view.tables if view else ()) - found
        return Statement(
            pieces,
            {name: values[name] for name in pieces[1::2]},
            reads=frozenset(table.name.lower() for table in found) if traced else None,
            catalog=self.catalog,
            expects=tuple(self.catalog.tables[table] for table in found) if self.closures.any_rule else (),
        )


@lru_cache(maxsize=1024)
def _rules_of(rights: Rights) -> Rights:
    """Without what differs between the members of a role. Each look at the schema needs it."""
    return replace(rights, email="", channels=(), time_zone="")
