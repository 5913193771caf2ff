"""The semantic part of a dbt project on disk. dbt rewrites it on every run, and sometimes leaves it broken."""

import json
import logging
import threading
from pathlib import Path
from typing import Any

from agent.core.errors import SetupError
from agent.database.dbt.last_good import stamp_of
from agent.database.dbt.manifest_file import ManifestFile
from agent.metrics.dbt.layer import SemanticLayer
from agent.text.files import decode_text

_PARTS = ("semantic_models", "metrics")

log = logging.getLogger(__name__)


class SemanticManifest:
    """Read once for each change."""

    def __init__(self, manifest: ManifestFile, dialect: str) -> None:
        self.problem = ""
        """Why the file is not in use."""
        self._manifest = manifest.path
        self._dialect = dialect
        self._last_good = manifest.last_good
        self._layer: SemanticLayer | None = None
        self._stamp: tuple[object, ...] | None = None
        self._reading = threading.Lock()

    def read(self) -> SemanticLayer | None:
        """None if it has never been good."""
        beside = self._manifest.with_name("semantic_manifest.json")
        path = beside if beside.exists() else self._manifest
        stamp = stamp_of(path)
        with self._reading:
            if stamp != self._stamp:
                self._load(path)
                self._stamp = stamp
        return self._layer

    def _load(self, path: Path) -> None:
        try:
            content = _semantic_part(json.loads(decode_text(path.read_bytes(), path.name)))
            self._layer, self.problem = SemanticLayer(content, self._dialect), ""
        except (OSError, ValueError, KeyError, TypeError, AttributeError, SetupError) as error:
            self._layer = self._layer or self._last_good.read(
                "metrics", lambda text: SemanticLayer(json.loads(text), self._dialect)
            )
            cause = error.strerror if isinstance(error, OSError) else " ".join(str(error).split())[:300].rstrip(".")
            self.problem = (
                f"The metrics in {path} cannot be read: {cause}. Run `dbt parse`, or upgrade Askrow if a newer dbt "
                f"wrote the file.{' Until then, the last good ones stay in use.' if self._layer else ''}"
            )
            log.error("dbt_metrics_unusable", extra={"reason": self.problem})
        else:
            self._last_good.keep("metrics", json.dumps(content))


def _semantic_part(content: Any) -> dict[str, Any]:
    """As `semantic_manifest.json` has it, whichever of the two files this is."""
    if not isinstance(content, dict) or not ("nodes" in content or all(part in content for part in _PARTS)):
        raise ValueError("it has no `semantic_models` and `metrics`")
    if "nodes" not in content:
        return content
    # The metrics of dbt before 1.6 have no semantic models, and are not MetricFlow's.
    parts = {part: list(content.get(part, {}).values()) if content.get("semantic_models") else [] for part in _PARTS}
    spines = []
    for node in content["nodes"].values():
        column = (node.get("time_spine") or {}).get("standard_granularity_column")
        if column or node.get("name") == "metricflow_time_spine":
            grain = (node.get("columns", {}).get(column) or {}).get("granularity") or "day"
            relation = {"alias": node["alias"], "schema_name": node["schema"], "database": node["database"]}
            spines.append(
                {
                    "node_relation": relation | {"relation_name": node["relation_name"]},
                    "primary_column": {"name": column or "date_day", "time_granularity": grain},
                }
            )
    return parts | {"project_configuration": {"time_spines": spines}}
