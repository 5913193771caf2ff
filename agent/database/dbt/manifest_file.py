"""A manifest on disk, which dbt rewrites on every run, and sometimes leaves broken."""

import logging
from contextlib import suppress
from pathlib import Path

from agent.core.errors import SetupError
from agent.core.files import digest, save
from agent.database.dbt.manifest import Manifest
from agent.database.dbt.parsing import read_manifest

log = logging.getLogger(__name__)


class ManifestFile:
    """Read once for each change. The last good one is kept in the home folder, so that it outlasts the process."""

    def __init__(self, path: Path, home: Path | None = None) -> None:
        self.path = path.expanduser()
        self.problem = ""
        """Why the last good manifest is in use, in place of the file."""
        self._copy = home / "dbt" / f"{digest(str(self.path.absolute()))}.json" if home else None
        self._manifest: Manifest | None = None
        self._stamp: tuple[int, ...] = ()

    def read(self) -> Manifest:
        """Raises SetupError only if the file has never been good."""
        stamp = self._stamp_now()
        if self._manifest and stamp == self._stamp:
            return self._manifest
        try:
            manifest, self.problem = read_manifest(self.path), ""
        except SetupError as error:
            if not (last := self._manifest or self._last_good()):
                raise
            manifest, self.problem = last, f"{error} Until then, the last good manifest stays in use."
            log.error("dbt_manifest_unusable", extra={"reason": self.problem})
        else:
            if self._copy:
                save(self._copy, manifest.model_dump_json().encode())
        self._manifest, self._stamp = manifest, stamp
        return manifest

    def _stamp_now(self) -> tuple[int, ...]:
        with suppress(OSError):
            found = self.path.stat()
            return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
        return ()

    def _last_good(self) -> Manifest | None:
        with suppress(OSError, ValueError):
            return Manifest.model_validate_json(self._copy.read_bytes()) if self._copy else None
        return None
