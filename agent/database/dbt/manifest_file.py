"""A manifest on disk, which dbt rewrites on every run, and sometimes leaves broken."""

import logging
from pathlib import Path

from agent.core.errors import SetupError
from agent.database.dbt.last_good import LastGood, stamp_of
from agent.database.dbt.manifest import Manifest
from agent.database.dbt.parsing import read_manifest

log = logging.getLogger(__name__)


class ManifestFile:
    """Read once for each change."""

    def __init__(self, path: Path, last_good: LastGood) -> None:
        self.path = path.expanduser()
        self.problem = ""
        """Why the last good manifest is in use, in place of the file."""
        self.last_good = last_good
        self._manifest: Manifest | None = None
        self._stamp: tuple[object, ...] = ()

    def read(self) -> Manifest:
        """Raises SetupError only if the file has never been good."""
        stamp = stamp_of(self.path)
        if self._manifest and stamp == self._stamp:
            return self._manifest
        try:
            manifest, self.problem = read_manifest(self.path), ""
        except SetupError as error:
            if not (last := self._manifest or self.last_good.read("manifest", Manifest.model_validate_json)):
                raise
            manifest, self.problem = last, f"{error} Until then, the last good manifest stays in use."
            log.error("dbt_manifest_unusable", extra={"reason": self.problem})
        else:
            self.last_good.keep("manifest", manifest.model_dump_json())
        self._manifest, self._stamp = manifest, stamp
        return manifest
