"""An Ollama server of our own, with its own port and store, apart from any that the user runs."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from agent.core.errors import SetupError
from bot.demo.local.child import Child
from bot.demo.local.ports import LOOPBACK, free_port
from bot.demo.local.programs import program

_PACKAGE = "ollama 0.24.* cpu*"
_OPTIONS = {
    "OLLAMA_NO_CLOUD": "1",
    "OLLAMA_CONTEXT_LENGTH": "4096",
    "OLLAMA_KEEP_ALIVE": "-1",
    "OLLAMA_NUM_PARALLEL": "1",
}


class Ollama:
    def __init__(self, port: int) -> None:
        self.port = port
        self.url = f"http://{LOOPBACK}:{port}"

    def models(self) -> list[str] | None:
        """None if no Ollama answers."""
        try:
            listed = httpx.get(f"{self.url}/api/tags", timeout=5, trust_env=False).json()["models"]
            return [model["name"].removesuffix(":latest") for model in listed]
        except (httpx.HTTPError, ValueError, LookupError, TypeError):
            return None

    def call(self, method: str, **request: Any) -> Iterator[dict[str, Any]]:
        """Each line of the reply, as it comes."""
        try:
            with httpx.stream("POST", f"{self.url}/api/{method}", json=request, timeout=None, trust_env=False) as reply:
                for line in filter(None, reply.iter_lines()):
                    news = json.loads(line)
                    if "error" in news:
                        raise self._failure(method, news["error"])
                    yield news
        except (httpx.HTTPError, ValueError) as error:
            raise self._failure(method, error) from error

    def _failure(self, method: str, cause: object) -> SetupError:
        return SetupError(
            f"Ollama failed at `{method}`: {cause}. The local model needs about 3 GB of free memory. "
            "Try again, or set ASKROW_MODEL to use another."
        )


@contextmanager
def private_ollama(folder: Path, log: Path, port: int = 0) -> Iterator[tuple[Ollama, Child]]:
    """Serves the models under `folder`, and writes nowhere else."""
    ollama = Ollama(port or free_port())
    (folder / "models" / "blobs").mkdir(parents=True, exist_ok=True)
    env = {name: value for name, value in os.environ.items() if not name.startswith("OLLAMA_")} | _OPTIONS
    env |= {"OLLAMA_HOST": f"{LOOPBACK}:{ollama.port}", "OLLAMA_MODELS": str(folder / "models")}
    env |= {"HOME": str(folder), "TMPDIR": str(folder)}
    log.write_bytes(b"")
    with Child("Ollama", [program("ollama", _PACKAGE), "serve"], log, env) as child:
        child.wait_until(lambda: ollama.models() is not None)
        yield ollama, child
