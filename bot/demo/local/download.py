"""Files from Hugging Face. The hub's own client starts a large file over after an interruption, so this resumes."""

import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.core.errors import AskrowError, SetupError


@dataclass(frozen=True)
class HubFile:
    name: str
    size: int
    sha256: str


class _Watched(io.BufferedWriter):
    def __init__(self, path: Path, on_write: Callable[[int], None]) -> None:
        super().__init__(io.FileIO(path, "a"))
        self._on_write = on_write

    def write(self, chunk: Any) -> int:
        written = super().write(chunk)
        self._on_write(self.tell())
        return written


def download(repository: str, revision: str, file: HubFile, folder: Path, on_bytes: Callable[[int], None]) -> Path:
    """Fetch what is missing of the file, and check all of it."""
    from huggingface_hub import hf_hub_url
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars

    if not are_progress_bars_disabled():
        disable_progress_bars()
    path, url = folder / file.name, hf_hub_url(repository, file.name, revision=revision)
    try:
        with _Watched(path, on_bytes) as target:
            if target.tell() < file.size:
                http_get(url, target, resume_size=target.tell(), expected_size=file.size)
    except AskrowError:
        raise
    # The hub's client lets through the errors of whichever HTTP library it is built on.
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise SetupError(
            f"Could not download {url}: {cause}. Check the network and run this again: it carries on where it "
            "stopped. HF_ENDPOINT names a mirror, and ASKROW_MODEL a model that needs no download."
        ) from error
    if sha256_of(path) != file.sha256:
        path.unlink()
        raise SetupError(f"{url} did not arrive intact, so it was deleted. Run this again to fetch it anew.")
    return path


def sha256_of(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
