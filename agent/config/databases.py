"""Which databases can be asked about, and who may see what in them."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeAlias, cast
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from agent.config.cost import CostSettings
from agent.core.values import Section


def _undotted(value: object) -> object:
    """TOML reads `sales.orders = "..."`, with no quotes around the key, as a table inside a table."""
    if not isinstance(value, dict):
        return value
    flat: dict[str, object] = {}
    for key, item in value.items():
        inner = _undotted(item)
        flat |= {f"{key}.{k}": v for k, v in inner.items()} if isinstance(inner, dict) and inner else {key: item}
    return flat


def _known_zone(name: str) -> str:
    if name and name not in (zones := available_timezones()):
        near = get_close_matches(name, zones, n=1) or [zone for zone in zones if zone.lower() == name.lower()]
        raise ValueError(f"“{name}” is no time zone. Write its IANA name, such as {(near or ['Europe/Berlin'])[0]}")
    return name


def _concealed(value: object) -> object:
    """Any text among a driver's options may be a secret."""
    if isinstance(value, dict):
        return {key: _concealed(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_concealed(item) for item in value]
    return SecretStr(value) if isinstance(value, str) else value


def key_columns(side: str) -> list[str]:
    """The columns on one side of a join."""
    return [name.strip() for name in side.split(",")]


_ByName: TypeAlias = Annotated[dict[str, str], BeforeValidator(_undotted)]


class DefaultFilterSettings(Section):
    keep: str = Field(description="The SQL condition for the rows that stay.")
    leaves_out: str = Field("", description="The other rows in words, such as `test accounts`.")
    follow: bool = Field(True, description="Whether rows that point to those rows are left out too.")


def _filters_by_table(value: object, above: str = "") -> object:
    """Each as a list of tables, whether it was written as a condition alone or under an unquoted `schema.table`."""
    if not isinstance(value, dict):
        return value
    flat: dict[str, object] = {}
    for key, item in value.items():
        if isinstance(item, dict) and item and not item.keys() & DefaultFilterSettings.model_fields:
            flat |= cast(dict[str, object], _filters_by_table(item, f"{above}{key}."))
        else:
            listed = item if isinstance(item, list | tuple) else [item]
            flat[above + key] = [{"keep": one} if isinstance(one, str) else one for one in listed]
    return flat


class FreshnessSettings(Section):
    query: str = Field(
        "",
        description="A SELECT with a row for each source: `loaded_at`, and as far as you have them `source`, `feeds`, "
        "`failed` and `late_after_hours`. See [freshness](freshness.md).",
    )
    late_after_hours: float = Field(
        36, gt=0, le=100_000, description="A source of `query` is late when its last load is this old."
    )
    dbt_sources: Path | None = Field(None, description="dbt's `sources.json`. By default the one beside the manifest.")
    dbt_run_results: Path | None = Field(
        None, description="dbt's `run_results.json`. By default the one beside the manifest."
    )
    refresh_seconds: float = Field(300, gt=0, description="Freshness is checked again when it is this old.")


class DatabaseSettings(Section):
    url: SecretStr = Field(description="SQLAlchemy URL, such as `postgresql://askrow:${PASSWORD}@replica/shop`.")
    options: dict[str, Annotated[Any, AfterValidator(_concealed)]] = Field(
        {},
        description="Further arguments for the driver, such as a key file or a way to sign in. They replace those in "
        "the URL's query string. See [options](databases.md#options).",
    )
    schemas: tuple[str, ...] = Field(
        (),
        description="The schemas to read. By default all but the system's own; on MySQL and Oracle, the URL's alone.",
    )
    catalogs: tuple[str, ...] = Field(
        (),
        description="Further Trino or Databricks catalogs, Snowflake databases or BigQuery projects to read beside the "
        "URL's. Each is read whole, unless `schemas` lists some of its own as `catalog.schema`.",
    )
    allow: tuple[str, ...] = Field(
        (), description="If set, only these tables exist for Askrow: `orders`, `sales.orders`, `sales.*`, `dim_*`."
    )
    deny: tuple[str, ...] = Field(
        (), description="Tables and columns that nobody can read through Askrow: `audit_*`, `users.ssn`, `*.iban`."
    )
    not_secret: tuple[str, ...] = Field(
        (), description="Columns, as `table.column`, that are named like passwords or tokens but may be read."
    )
    personal: tuple[str, ...] = Field(
        (), description="Columns, as `table.column`, to keep from models on top of those that are detected."
    )
    not_personal: tuple[str, ...] = Field((), description="Columns that are detected as personal but are not.")
    free_text: tuple[str, ...] = Field(
        (),
        description="Columns of free text, as `table.column`, that a model may read to find themes. Personal details "
        "are masked inside each text, but a name that is stored nowhere may be missed.",
    )
    functions: tuple[str, ...] = Field(
        (),
        description="Further functions that queries may call, such as `fiscal_year` or `finance.margin`. "
        "Roles do not apply to what a function reads.",
    )
    descriptions: _ByName = Field(
        {}, description="What tables and columns mean, by `table` or `table.column`. Replaces their comments."
    )
    dbt_manifest: Path | None = Field(
        None,
        description="A dbt `manifest.json`, for descriptions, joins, values, lineage, and deprecated and preferred "
        "tables. The five settings below say the same without dbt.",
    )
    joins: _ByName = Field(
        {},
        description='Columns, each with the key that it points to: `{ "orders.buyer" = "customers.id" }`. Commas part '
        "the columns of a compound key.",
    )
    values: Annotated[dict[str, tuple[str | int, ...]], BeforeValidator(_undotted)] = Field(
        {}, description='All that a column may hold: `{ "orders.status" = ["placed", "shipped"] }`.'
    )
    deprecated: _ByName = Field(
        {}, description='Tables and columns to avoid, each with what to use instead: `{ sales_old = "Use sales." }`.'
    )
    preferred: tuple[str, ...] = Field((), description="Tables to use before others that hold the same: `marts.*`.")
    built_from: Annotated[dict[str, str | tuple[str, ...]], BeforeValidator(_undotted)] = Field(
        {}, description="Where a table comes from: a list of tables, or the SELECT that builds it."
    )
    default_filters: Annotated[
        dict[str, tuple[DefaultFilterSettings, ...]], BeforeValidator(lambda value: _filters_by_table(value))
    ] = Field(
        {},
        description="By table, the SQL condition for the rows that count unless a question asks for the others: "
        '`{ accounts = "NOT is_test" }`. See [default filters](default-filters.md).',
    )
    freshness: FreshnessSettings = Field(
        default_factory=FreshnessSettings, description="How to tell that data is late."
    )
    cost: CostSettings = Field(default_factory=CostSettings, description="Limits on what queries scan.")
    time_zone: Annotated[str, AfterValidator(_known_zone)] = Field(
        "",
        description="The zone of timestamps that are stored without one, such as `UTC`, so that days can be the "
        "asker's. By default they are taken as they stand.",
    )
    timeout_seconds: float = Field(30, gt=0, description="A query is stopped on the server after this long.")
    max_connections: int = Field(
        16,
        ge=1,
        le=10_000,
        description="Most connections that one worker, with all its processes, has open. A question may use half.",
    )
    max_rows: int = Field(100_000, ge=1, description="A result is cut at this many rows.")
    max_bytes: int = Field(32_000_000, ge=1_000, description="A result is cut when its values take this much memory.")
    index_max_rows: int = Field(
        100_000_000, ge=1, description="Of a table with more rows, only a sample is indexed and profiled."
    )
    refresh_seconds: float = Field(600, gt=0, description="The schema is read again when it is this old.")


class RoleSettings(Section):
    members: tuple[str, ...] = Field((), description="User ids, e-mail addresses and Slack user groups.")
    channels: tuple[str, ...] = Field((), description="Where this role's answers may be posted openly.")
    hide: tuple[str, ...] = Field(
        (), description="Tables and columns that this role cannot read: `job_history`, `employees.salary`, `hr.*`."
    )
    rows: _ByName = Field(
        {}, description="By table, the SQL condition for the rows that this role sees. It may use `:asker_email`."
    )
    contact: str = Field("", description="Whom a refusal tells people to ask, such as `#data-help`.")
