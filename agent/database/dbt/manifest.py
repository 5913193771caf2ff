"""What Askrow keeps of a dbt manifest, in one form for all of its versions. Nodes go by dbt's `unique_id`."""

from datetime import date
from typing import Literal

from agent.core.values import Value


class Node(Value):
    """A model, seed, snapshot or source."""

    id: str
    kind: str
    name: str
    relation: str
    """The name of its table or view. An ephemeral model has none in the database."""
    schema_name: str = ""
    database: str = ""
    source_name: str = ""
    """For a source, the system that it belongs to, such as `stripe`."""
    loader: str = ""
    parents: tuple[str, ...] = ()
    description: str = ""
    columns: dict[str, str] = {}
    """The descriptions of those that have one."""
    compiled_sql: str = ""
    """Empty after `dbt parse`, which compiles nothing."""
    template: str = ""
    """The SQL as it was written, with its Jinja."""
    file: str = ""
    is_ephemeral: bool = False
    owner: str = ""
    access: str = ""
    deprecation_date: date | None = None
    latest: str = ""
    """For an older version of a model, the latest one."""
    deprecated: str | None = None
    """What its meta or tags say, which may be nothing but the mark itself."""
    preferred: bool | None = None
    """None where its meta and tags say neither."""


class DataTest(Value):
    id: str
    name: str
    kind: str = ""
    """Such as `unique` or `relationships`. Empty for a test that is a SQL file."""
    node: str = ""
    """The one that it tests. Empty for a SQL file that reads several."""
    columns: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    """All that it reads, the other side of a relationship too."""
    only_warns: bool = False


class Constraint(Value):
    """What a test, a contract or a semantic model's entity says of some columns."""

    kind: Literal["primary_key", "unique", "not_null", "foreign_key", "values"]
    node: str
    columns: tuple[str, ...]
    target: str = ""
    target_columns: tuple[str, ...] = ()
    values: tuple[str, ...] = ()


class Exposure(Value):
    name: str
    kind: str = ""
    """Such as `dashboard`."""
    url: str = ""
    owner: str = ""
    parents: tuple[str, ...] = ()


class Manifest(Value):
    version: Literal[1] = 1
    """Of this form, in which the last good manifest is stored."""
    nodes: dict[str, Node] = {}
    """Every parent is here. One that the manifest only names, as from another project, has nothing but its name."""
    tests: dict[str, DataTest] = {}
    constraints: tuple[Constraint, ...] = ()
    exposures: tuple[Exposure, ...] = ()
    measured: frozenset[str] = frozenset()
    """The nodes that semantic models stand on."""
