"""Reads the JSON of dbt's manifest, in its versions 1 to 12."""

import json
import re
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any

from agent.core.errors import SetupError
from agent.database.dbt.constraints import Json, columns_of, constraints_of
from agent.database.dbt.manifest import DataTest, Exposure, Manifest, Node
from agent.database.dbt.references import References, unquoted
from agent.text.files import read_file

NEWEST = 12
MAX_BYTES = 1_000_000_000
_KINDS = ("model", "seed", "snapshot", "source")
_PREFERRED = ("preferred", "certified")
_CURE = "Set `dbt_manifest` to the target/manifest.json that `dbt compile` writes."


def read_manifest(path: Path) -> Manifest:
    """Raises SetupError."""
    try:
        content = json.loads(read_file(path, MAX_BYTES))
    except SetupError as error:
        raise SetupError(f"Cannot read the dbt manifest: {error} {_CURE}") from None
    except (ValueError, RecursionError):
        raise SetupError(f"{path} is not a dbt manifest: it is cut short, or is not JSON. {_CURE}") from None
    try:
        _check_version(path, content.get("metadata") or {})
        return _manifest(content)
    except (ValueError, LookupError, AttributeError, TypeError):
        raise SetupError(f"{path} is not a dbt manifest: its nodes are missing or malformed. {_CURE}") from None


def _check_version(path: Path, metadata: Json) -> None:
    found = re.search(r"/([\w-]+)/v(\d+)", metadata.get("dbt_schema_version") or "")
    if found and found[1] != "manifest":
        raise SetupError(f"{path} is not a dbt manifest: it is dbt's {found[1]} file. {_CURE}")
    if found and int(found[2]) > NEWEST:
        raise SetupError(
            f"{path} is a dbt manifest of version {found[2]}, and this Askrow reads versions 1 to {NEWEST}. "
            "Upgrade Askrow, or write the manifest with an older dbt."
        )


def _manifest(content: Json) -> Manifest:
    every = {**(content.get("sources") or {}), **content["nodes"]}
    enabled = {key: one for key, one in every.items() if _config(one).get("enabled") is not False}
    built = {key: one for key, one in enabled.items() if one["resource_type"] in _KINDS}
    groups = {group["name"]: _person(group.get("owner")) for group in (content.get("groups") or {}).values()}
    nodes = {key: _node(key, one, groups) for key, one in built.items()}
    exposures = tuple(_exposure(one) for one in (content.get("exposures") or {}).values())
    raw_tests = {key: one for key, one in enabled.items() if one["resource_type"] == "test"}
    named = [key for one in (*built.values(), *raw_tests.values()) for key in _parents(one)]
    named += [key for exposure in exposures for key in exposure.parents]
    nodes |= {key: _only_named(key) for key in named if key not in nodes}
    references = References(nodes.values())
    tests = {key: _test(key, one, references) for key, one in raw_tests.items()}
    constraints = constraints_of(content, built, ((tests[key], one) for key, one in raw_tests.items()), references)
    measured = frozenset(key for one in (content.get("semantic_models") or {}).values() for key in _parents(one))
    return Manifest(nodes=nodes, tests=tests, constraints=tuple(constraints), exposures=exposures, measured=measured)


def _node(key: str, raw: Json, groups: Mapping[str, str]) -> Node:
    config = _config(raw)
    meta = {**(raw.get("source_meta") or {}), **(config.get("meta") or {}), **(raw.get("meta") or {})}
    marks = {tag.casefold(): True for tag in raw.get("tags") or ()} | {k.casefold(): v for k, v in meta.items()}
    is_sql = raw.get("language", "sql") == "sql"
    return Node(
        id=key,
        kind=raw["resource_type"],
        name=raw["name"],
        relation=unquoted(raw.get("alias") or raw.get("identifier") or raw["name"]),
        schema_name=unquoted(raw.get("schema") or ""),
        database=unquoted(raw.get("database") or ""),
        source_name=raw.get("source_name") or "",
        loader=raw.get("loader") or "",
        parents=_parents(raw),
        description=(raw.get("description") or "").strip(),
        columns=dict(_descriptions(raw)),
        compiled_sql=(is_sql and (raw.get("compiled_code") or raw.get("compiled_sql"))) or "",
        template=(is_sql and (raw.get("raw_code") or raw.get("raw_sql"))) or "",
        file=raw.get("original_file_path") or "",
        is_ephemeral=config.get("materialized") == "ephemeral",
        owner=_person(meta.get("owner")) or groups.get(raw.get("group") or config.get("group") or "", ""),
        access=raw.get("access") or config.get("access") or "",
        deprecation_date=date.fromisoformat(day[:10]) if (day := raw.get("deprecation_date")) else None,
        latest=_latest(key, raw),
        deprecated=_deprecated(marks.get("deprecated")),
        preferred=next((_is_on(marks[mark]) for mark in _PREFERRED if mark in marks), None),
    )


def _only_named(key: str) -> Node:
    kind, _, *names = key.split(".")
    source_name = names.pop(0) if kind == "source" and names[1:] else ""
    return Node(id=key, kind=kind, name=names[0], relation=names[0], source_name=source_name, schema_name=source_name)


def _descriptions(raw: Json) -> Iterator[tuple[str, str]]:
    for name, column in (raw.get("columns") or {}).items():
        if text := (column.get("description") or "").strip():
            yield unquoted(name), text


def _latest(key: str, raw: Json) -> str:
    """A version after the latest is a preview, and not an old one."""
    version, latest = raw.get("version"), raw.get("latest_version")
    if version is None or latest is None:
        return ""
    try:
        is_older = float(version) < float(latest)
    except ValueError:
        is_older = str(version) < str(latest)
    return f"{key.removesuffix(f'.v{version}')}.v{latest}" if is_older else ""


def _is_on(value: object) -> bool:
    return bool(value) and str(value).casefold() not in ("false", "no")


def _deprecated(value: object) -> str | None:
    if not _is_on(value):
        return None
    return value.strip() if isinstance(value, str) and value.casefold() not in ("true", "yes") else ""


def _test(key: str, raw: Json, references: References) -> DataTest:
    generic = raw.get("test_metadata") or {}
    parents = _parents(raw)
    # Tests of sources, and all before version 9, name their node only in the call.
    called = references.find(str((generic.get("kwargs") or {}).get("model") or ""), parents)
    return DataTest(
        id=key,
        name=raw.get("name") or key,
        kind=generic.get("name") or "",
        node=raw.get("attached_node") or called or (parents[0] if len(parents) == 1 else ""),
        columns=columns_of(raw),
        parents=parents,
        only_warns=str(_config(raw).get("severity")).casefold() == "warn",
    )


def _exposure(raw: Json) -> Exposure:
    return Exposure(
        name=raw.get("label") or raw["name"],
        kind=raw.get("type") or "",
        url=raw.get("url") or "",
        owner=_person(raw.get("owner")),
        parents=_parents(raw),
    )


def _person(owner: Any) -> str:
    """dbt's own owners have a name or an address. In `meta`, one may be anything."""
    if isinstance(owner, dict):
        return _person(owner.get("name") or owner.get("email"))
    if isinstance(owner, list):
        return ", ".join(filter(None, map(_person, owner)))
    return owner.strip() if isinstance(owner, str) else ""


def _parents(raw: Json) -> tuple[str, ...]:
    named = (raw.get("depends_on") or {}).get("nodes") or ()
    return tuple(dict.fromkeys(key for key in named if key.partition(".")[0] in _KINDS))


def _config(raw: Json) -> Json:
    return raw.get("config") or {}
