"""Text as vectors, from a small model in this process or from a provider."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from agent.config.models import ModelSettings
from agent.core.backlog import Backlog
from agent.core.budget import MAX_PAUSE_SECONDS, Budget, BudgetSettings
from agent.core.errors import AskrowError, NoReply, SetupError, Unavailable
from agent.core.loading import Loading, model_folder
from agent.llm.calling import start
from agent.llm.failover import Failover
from agent.llm.failures import cannot_start, explain
from agent.llm.pacing import MemoryPaces, Pacer, Paces
from agent.llm.providers import Endpoint

if TYPE_CHECKING:
    from fastembed import TextEmbedding
    from langchain_core.embeddings import Embeddings

_LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
_LOCAL_DIMENSIONS = 384
_LOCAL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "onnx/model.onnx")
_QUESTION_SHARE = 1 / 3
"""Of the time that a question has left."""
_QUESTION_PATIENCE = 2
_REST_SECONDS = 60
_registering = threading.Lock()
_running = threading.Semaphore(2)
"""Each run of the local model has working memory of its own, which the runtime never gives back."""


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Vectors are comparable only under the same name."""

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One row of unit length for each text. Raises `Unavailable`."""


def open_embedder(
    spec: str,
    home: Path,
    limits: BudgetSettings | None = None,
    paces: Paces | None = None,
    backlog: Backlog | None = None,
) -> Embedder | None:
    """`spec` is "local", "none" or `provider:model`. Nothing is loaded until the first text."""
    if spec in ("", "none"):
        return None
    if spec == "local":
        return LocalEmbedder(home / "models", backlog) if find_spec("fastembed") else None
    return HostedEmbedder(spec, limits or BudgetSettings(), paces or MemoryPaces())


def unit_rows(vectors: Any) -> NDArray[np.float32]:
    rows = np.asarray(vectors, dtype=np.float32)
    unit: NDArray[np.float32] = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.float32(1e-12))
    return unit


class LocalEmbedder:
    name = "all-MiniLM-L6-v2"

    def __init__(self, folder: Path, backlog: Backlog | None = None) -> None:
        self._folder = folder
        self._threads: int | None = None
        self._model = Loading("The embedding model", self._load, backlog)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if not texts:
            return np.zeros((0, _LOCAL_DIMENSIONS), np.float32)
        model = self._model.get()
        # By length, since a batch is padded to its longest text.
        order = sorted(range(len(texts)), key=lambda place: len(texts[place]))
        with _running:
            vectors = unit_rows(list(model.embed([texts[place] for place in order], batch_size=32)))
        return vectors[np.argsort(order)]

    def preload(self) -> None:
        """Load the model now, to run on one thread: a worker has a process for each core already."""
        self._threads = 1
        self._model.start().exception()

    def _load(self) -> "TextEmbedding":
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        files = self._files()
        with _registering:
            if all(model["model"] != _LOCAL_MODEL for model in TextEmbedding.list_supported_models()):
                source = ModelSource(hf=_LOCAL_MODEL)
                TextEmbedding.add_custom_model(_LOCAL_MODEL, PoolingType.MEAN, True, source, _LOCAL_DIMENSIONS)
        return TextEmbedding(
            _LOCAL_MODEL, cache_dir=str(self._folder), threads=self._threads, specific_model_path=str(files)
        )

    def _files(self) -> Path:
        own = self._folder / self.name
        try:
            return model_folder(_LOCAL_MODEL, _LOCAL_FILES, own)
        except Exception as error:
            raise Unavailable(
                f"The embedding model {_LOCAL_MODEL} could not be downloaded from Hugging Face. "
                f'Check the network, copy it to {own}, or set `embeddings = "none"`.'
            ) from error


class HostedEmbedder:
    """By itself it serves indexing: each call has the time of a whole question, and waits out rate limits."""

    def __init__(self, spec: str, limits: BudgetSettings, paces: Paces) -> None:
        self.name = spec
        self.endpoint = Endpoint(ModelSettings(model=spec))
        self.pacer = Pacer(paces, self.endpoint.identity)
        self._limits = limits
        self._client: Embeddings | None = None
        self._lock = threading.Lock()
        self._hang: tuple[float, str] = 0, ""
        """Until when questions do without it, and why."""

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._embed(texts, Budget(self._limits), MAX_PAUSE_SECONDS, share=1)

    def embed_for(self, budget: Budget, texts: Sequence[str]) -> NDArray[np.float32]:
        """For a question, which can go on without, and must be left the time to."""
        until, reason = self._hang
        if time.monotonic() < until:
            raise Unavailable(reason)
        try:
            return self._embed(texts, budget, _QUESTION_PATIENCE, _QUESTION_SHARE)
        except NoReply as error:
            self._hang = time.monotonic() + max(_REST_SECONDS, 2 * error.seconds), str(error)
            raise

    def _embed(self, texts: Sequence[str], budget: Budget, patience: float, share: float) -> NDArray[np.float32]:
        if not texts:
            return np.zeros((0, 0), np.float32)
        with self._lock:
            client = self._client = self._client or self._new_client()
        try:
            return Failover([_Request(self, client, texts)], budget, patience, share=share).reply()
        except SetupError as error:
            raise Unavailable(str(error)) from None

    def _new_client(self) -> "Embeddings":
        from langchain.embeddings import init_embeddings

        endpoint = self.endpoint
        provider, arguments = endpoint.langchain_provider, endpoint.client_arguments()
        if endpoint.speaks_openai:
            # The length check would download a tokeniser and send token numbers, which only OpenAI reads.
            arguments["check_embedding_ctx_length"] = False
        elif endpoint.is_built_in:  # Their classes for embeddings take fewer arguments than those for chat.
            arguments = {name: arguments[name] for name in ("model", "config") if name in arguments}
        try:
            client = init_embeddings(provider="bedrock" if endpoint.is_bedrock else provider, **arguments)
            endpoint.make_interruptible(client)
        except Exception as error:
            raise cannot_start(error, endpoint) from None
        return client


class QuestionEmbedder:
    """A hosted model, within one question's budget."""

    def __init__(self, embedder: HostedEmbedder, budget: Budget) -> None:
        self.name = embedder.name
        self._embedder = embedder
        self._budget = budget

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._embedder.embed_for(self._budget, texts)


class _Request:
    operation = "embeddings"

    def __init__(self, embedder: HostedEmbedder, client: "Embeddings", texts: Sequence[str]) -> None:
        self.spec, self.pacer = embedder.name, embedder.pacer
        self._endpoint = embedder.endpoint
        self._client = client
        self._texts = [text or " " for text in texts]

    def send(self) -> Future[list[list[float]]]:
        return start(self._client.aembed_documents(self._texts))

    def receive(self, sent: Future[list[list[float]]]) -> NDArray[np.float32]:
        try:
            return unit_rows(sent.result())
        except Exception as error:
            raise explain(error, self._endpoint) from None

    def failed(self, error: AskrowError) -> None:
        """Those who asked log it, with what they do instead."""
