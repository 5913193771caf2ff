"""What each rule names in one reading of a database."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from agent.config.databases import DatabaseSettings, RoleSettings, key_columns
from agent.config.settings import AgentSettings
from agent.database.catalog import Catalog
from agent.database.schema import TableId, Target
from agent.database.secret_columns import secret_columns

Kind: TypeAlias = Literal[
    "hide", "deny", "rows", "filter", "personal", "secret", "unlisted", "opens", "describes", "reference"
]
"""`filter` is the condition of a `rows` rule. `secret` and `unlisted` cover what looks like a secret and what `allow`
leaves out. `opens` lifts a restriction, and `reference` is a table or a column that a feature works on."""


@dataclass(frozen=True)
class Rule:
    kind: Kind
    setting: str
    """Where it stands in askrow.toml, such as `roles.sales.hide`."""
    text: str = ""
    condition: str = ""
    role: str = ""

    @property
    def key(self) -> str:
        return key_of(self.kind, self.text, self.condition)

    @property
    def name(self) -> str:
        """What an operator calls it."""
        return self.text or self.setting

    @property
    def is_implicit(self) -> bool:
        """It names nothing itself, so it is no fault if it matches nothing."""
        return self.kind in ("secret", "unlisted")

    @property
    def must_match(self) -> bool:
        """Filters, catalogues and the asker's column have checks of their own, which say more."""
        return not self.is_implicit and self.kind not in ("filter", "reference")


def key_of(kind: Kind, text: str = "", condition: str = "") -> str:
    """What a rule is remembered by. It holds no role, so that roles can be renamed and their rules copied."""
    return "\n".join(filter(None, (kind, text, condition)))


def rules_of(name: str, settings: DatabaseSettings, roles: Mapping[str, RoleSettings]) -> Iterator[Rule]:
    kinds: dict[str, Kind] = {
        "allow": "opens",
        "deny": "deny",
        "descriptions": "describes",
        "values": "describes",
        "deprecated": "describes",
        "preferred": "describes",
        "built_from": "describes",
        "not_secret": "opens",
        "personal": "personal",
        "not_personal": "opens",
        "free_text": "opens",
    }
    for setting, kind in kinds.items():
        yield from (Rule(kind, f"databases.{name}.{setting}", text) for text in getattr(settings, setting))
    joined = (column for pair in settings.joins.items() for side in pair for column in key_columns(side))
    yield from (Rule("describes", f"databases.{name}.joins", text) for text in dict.fromkeys(joined))
    parents = (table for given in settings.built_from.values() if not isinstance(given, str) for table in given)
    yield from (Rule("describes", f"databases.{name}.built_from", text) for text in dict.fromkeys(parents))
    yield Rule("secret", f"databases.{name}.not_secret")
    if settings.allow:
        yield Rule("unlisted", f"databases.{name}.allow")
    for role, rules in roles.items():
        yield from (Rule("hide", f"roles.{role}.hide", text, role=role) for text in rules.hide)
        for text, condition in rules.rows.items():
            yield Rule("rows", f"roles.{role}.rows", text, role=role)
            yield Rule("filter", f"roles.{role}.rows", text, condition, role)


def references_of(settings: AgentSettings) -> list[Rule]:
    column = settings.answers.asker_column
    found = [Rule("reference", "answers.asker_column", column)] if column else []
    for name, catalogue in settings.catalogues.items():
        table = ".".join(filter(None, (catalogue.database, catalogue.table)))
        found.append(Rule("reference", f"catalogues.{name}.table", table))
        for setting in ("text", "show", "key", "image"):
            given = getattr(catalogue, setting)
            columns = filter(None, (given,) if isinstance(given, str) else given)
            found += (Rule("reference", f"catalogues.{name}.{setting}", f"{table}.{column}") for column in columns)
    return found


def named_by(rule: Rule, catalog: Catalog, settings: DatabaseSettings) -> set[Target]:
    if rule.kind == "secret":
        return {*secret_columns(catalog, settings.not_secret)}
    if rule.kind == "unlisted":
        return {*(catalog.tables.keys() - allowed(catalog, settings))}
    if rule.kind in ("rows", "filter"):
        return {*catalog.tables_named(rule.text)}
    if rule.kind == "opens" and rule.setting.endswith(".allow"):
        return {table for table in catalog.tables_named(rule.text, opens=True) if catalog.tables[table].readable}
    if rule.setting.endswith(".free_text"):
        return {*catalog.columns_named(rule.text, opens=True)}
    return {*catalog.named(rule.text, opens=rule.kind == "opens")}


def allowed(catalog: Catalog, settings: DatabaseSettings) -> set[TableId]:
    return {table for text in settings.allow for table in catalog.tables_named(text, opens=True)}
