"""The signals in dbt's `sources.json` and `run_results.json`."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from agent.core.errors import SetupError
from agent.database.dbt.constraints import Json
from agent.database.dbt.parsing import MAX_BYTES
from agent.database.dbt.project import Project
from agent.database.freshness.signals import Signal, State, moment_of
from agent.text.files import read_text

_STATES: dict[str, State] = {"pass": "fresh", "warn": "late", "error": "late"}


def source_signals(path: Path, project: Project, late_after: timedelta) -> list[Signal]:
    """Raises SetupError."""

    def signals(result: Json, written: datetime) -> Iterator[Signal]:
        key = result["unique_id"]
        node = project.nodes.get(key)
        if node is None:
            return
        loaded_at = moment_of(result["max_loaded_at"]) if result.get("max_loaded_at") else None
        limits = (result.get("criteria") or {}).values()
        ages = [_length(one) for one in limits if isinstance(one, dict) and one.get("count") and one.get("period")]
        yield Signal(
            _STATES.get(str(result["status"]).lower(), "unknown"),
            ".".join(filter(None, (node.source_name, node.name))),
            frozenset({key}),
            checked_at=moment_of(result.get("snapshotted_at") or written),
            loaded_at=loaded_at if loaded_at and loaded_at.year > 1 else None,  # The year 1 stands for an empty table.
            holds_for=max(late_after, min(ages, default=late_after)),
        )

    return _read(path, ("sources", "freshness"), "dbt source freshness", signals)


def run_signals(path: Path, project: Project) -> list[Signal]:
    """A test that only warns has not failed. Raises SetupError."""

    def signals(result: Json, written: datetime) -> Iterator[Signal]:
        key, status = result["unique_id"], str(result["status"]).lower()
        if (test := project.manifest.tests.get(key)) and status == "fail":
            tested = (test.node,) if test.node else test.parents
            name = project.nodes[test.node].name if test.node in project.nodes else ""
            yield Signal("failed_test", name, frozenset(tested), written, test=test)
        elif (node := project.nodes.get(key)) and status in ("error", "skipped") and not node.is_ephemeral:
            yield Signal("not_built", node.name, frozenset({key}), written)

    return _read(path, ("run-results",), "dbt build", signals)


def _length(limit: Json) -> timedelta:
    return timedelta(**{f"{str(limit['period']).lower()}s": limit["count"]})


def _read(
    path: Path, kinds: tuple[str, ...], command: str, signals: Callable[[Json, datetime], Iterator[Signal]]
) -> list[Signal]:
    text = read_text(path, MAX_BYTES)
    try:
        content = json.loads(text)
        metadata = content["metadata"]
        if metadata["dbt_schema_version"].split("/")[-2] not in kinds:
            raise ValueError
        written = moment_of(metadata["generated_at"])
        return [signal for result in content["results"] for signal in signals(result, written)]
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError, OverflowError):
        raise SetupError(
            f"{path} is cut short, or is not the file that `{command}` writes. Run that again, or correct the path."
        ) from None
