"""Writing files in the home folder, which several processes share."""

import hashlib
import logging
import tempfile
from pathlib import Path

log = logging.getLogger(__name__)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def version_of(path: Path) -> object:
    """Another whenever the file is saved."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def save(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one. A full or read-only disk is logged, and stops nothing."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder) / path.name
            draft.write_bytes(content)
            draft.chmod(0o600)
            draft.replace(path)
    except OSError as error:
        log.warning("Could not write to %s: %s", path.parent, error.strerror)
