"""Text as vectors, from a small model in this process or from a provider."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from agent.config.models import ModelSettings
from agent.core.errors import Unavailable
from agent.llm.failures import cannot_start, explain
from agent.llm.providers import Endpoint

if TYPE_CHECKING:
    from fastembed import TextEmbedding
    from langchain_core.embeddings import Embeddings

_LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
_LOCAL_DIMENSIONS = 384
_LOCAL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "onnx/model.onnx")
_RETRY_SECONDS = 300
"""How long a failed download is not tried again, so that a machine with no internet does not wait at each question."""
_HOSTED_SECONDS = 20
_loading = threading.Lock()


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Vectors are comparable only under the same name."""

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row of unit length for each text. Raises `Unavailable`."""


def open_embedder(spec: str, home: Path) -> Embedder | None:
    """`spec` is "local", "none" or `provider:model`. Nothing is loaded until the first text."""
    if spec in ("", "none"):
        return None
    if spec == "local":
        return LocalEmbedder(home / "models") if find_spec("fastembed") else None
    return HostedEmbedder(spec)


def _unit_rows(vectors: Any) -> NDArray[np.float32]:
    rows = np.asarray(vectors, dtype=np.float32)
    unit: NDArray[np.float32] = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-12))
    return unit


class LocalEmbedder:
    name = "all-MiniLM-L6-v2"

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._model: TextEmbedding | None = None
        self._retry_at = 0.0

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if not texts:
            return np.zeros((0, _LOCAL_DIMENSIONS), np.float32)
        with _loading:
            model = self._model = self._model or self._load()
        # By length, since a batch is padded to its longest text.
        order = sorted(range(len(texts)), key=lambda place: len(texts[place]))
        vectors = _unit_rows(list(model.embed([texts[place] for place in order], batch_size=32)))
        return vectors[np.argsort(order)]

    def preload(self) -> None:
        """Load the model now, to run on one thread: a worker has a process for each core already."""
        with _loading, suppress(Unavailable):
            self._model = self._model or self._load(threads=1)

    def _load(self, threads: int | None = None) -> "TextEmbedding":
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        files = self._files()
        if all(model["model"] != _LOCAL_MODEL for model in TextEmbedding.list_supported_models()):
            source = ModelSource(hf=_LOCAL_MODEL)
            TextEmbedding.add_custom_model(_LOCAL_MODEL, PoolingType.MEAN, True, source, _LOCAL_DIMENSIONS)
        return TextEmbedding(_LOCAL_MODEL, cache_dir=str(self._folder), threads=threads, specific_model_path=str(files))

    def _files(self) -> Path:
        """The model's folder: one put under the home by hand, else Hugging Face's cache, which all homes share."""
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        own = self._folder / self.name
        if all((own / name).is_file() for name in _LOCAL_FILES):
            return own
        cached = [try_to_load_from_cache(_LOCAL_MODEL, name) for name in _LOCAL_FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        failure = Unavailable(
            f"The embedding model {_LOCAL_MODEL} could not be downloaded from Hugging Face. "
            f'Check the network, copy it to {own}, or set `embeddings = "none"`.'
        )
        if time.monotonic() < self._retry_at:
            raise failure
        try:
            paths = [hf_hub_download(_LOCAL_MODEL, name) for name in _LOCAL_FILES]
        except Exception as error:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            raise failure from error
        return Path(paths[0]).parent


class HostedEmbedder:
    def __init__(self, spec: str) -> None:
        self.name = spec
        self._endpoint = Endpoint(ModelSettings(model=spec))

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if not texts:
            return np.zeros((0, 0), np.float32)
        client = self._client
        try:
            return _unit_rows(client.embed_documents([text or " " for text in texts]))
        except Exception as error:
            raise Unavailable(str(explain(error, self._endpoint))) from None

    @cached_property
    def _client(self) -> "Embeddings":
        from langchain.embeddings import init_embeddings

        arguments = self._endpoint.client_arguments()
        if self._endpoint.speaks_openai:
            # The length check would download a tokeniser and send token numbers, which only OpenAI reads.
            arguments |= {"check_embedding_ctx_length": False, "timeout": _HOSTED_SECONDS, "max_retries": 1}
        try:
            return init_embeddings(provider=self._endpoint.langchain_provider, **arguments)
        except Exception as error:
            raise cannot_start(error, self._endpoint) from None
