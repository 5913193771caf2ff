"""A small cross-encoder that reads a question and a passage together, and says how well the one answers the other.

It is a six-layer BERT, run from its publisher's weights with NumPy, which spares an install of PyTorch.
"""

import threading
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from agent.core.backlog import Backlog
from agent.core.errors import Unavailable
from agent.core.loading import Loading, model_folder
from agent.search.vectors import Vectors

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
_FILES = ("tokenizer.json", "model.safetensors")
_LAYERS, _HEADS = 6, 12
_MAX_TOKENS = 320


def open_reranker(home: Path, backlog: Backlog) -> "Reranker | None":
    """None if the extra is missing. Nothing is loaded until the first passage."""
    return Reranker(home / "models", backlog) if find_spec("tokenizers") and find_spec("safetensors") else None


class Reranker:
    def __init__(self, folder: Path, backlog: Backlog | None = None) -> None:
        self._own = folder / MODEL.partition("/")[2]
        self._network = Loading("The reranker", self._load, backlog)
        self._scoring = threading.Semaphore(2)  # More at once would take more memory, and be no faster.

    def scores(self, question: str, texts: Sequence[str]) -> list[float]:
        """From about -11 for unrelated to 11 for a direct answer. Raises `Unavailable`."""
        network = self._network.get()
        with self._scoring:
            return [network.score(question, text) for text in texts]

    def _load(self) -> "_Network":
        try:
            folder = model_folder(MODEL, _FILES, self._own)
            return _Network(*(str(folder / name) for name in _FILES))
        except Exception as error:
            raise Unavailable(
                f"The reranker {MODEL} could not be loaded from Hugging Face. "
                f"Check the network, copy it to {self._own}, or set `rerank = false`."
            ) from error


class _Network:
    def __init__(self, tokenizer: str, weights: str) -> None:
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._weights = {name.removeprefix("bert."): value for name, value in load_file(weights).items()}
        self.score = lru_cache(maxsize=256)(self._score)

    def _score(self, question: str, text: str) -> float:
        tokens = self._tokenizer.encode(question, text)
        state = self._norm(
            "embeddings",
            self._weights["embeddings.word_embeddings.weight"][tokens.ids]
            + self._weights["embeddings.position_embeddings.weight"][: len(tokens.ids)]
            + self._weights["embeddings.token_type_embeddings.weight"][tokens.type_ids],
        )
        for number in range(_LAYERS):
            # The score is read from the first token, so the last layer need not work out the others.
            state = self._layer(f"encoder.layer.{number}", state[:1] if number == _LAYERS - 1 else state, state)
        return float(self._dense("classifier", np.tanh(self._dense("pooler.dense", state)))[0, 0])

    def _layer(self, name: str, state: Vectors, context: Vectors) -> Vectors:
        query, key, value = (
            self._dense(f"{name}.attention.self.{part}", rows).reshape(len(rows), _HEADS, -1).swapaxes(0, 1)
            for part, rows in (("query", state), ("key", context), ("value", context))
        )
        attention = (query * query.shape[2] ** -0.5) @ key.swapaxes(1, 2)
        attention -= attention.max(axis=2, keepdims=True)
        # The floor keeps out numbers so small that processors slow down on them.
        np.exp(np.maximum(attention, -30, out=attention), out=attention)
        attended = (attention @ value / attention.sum(axis=2, keepdims=True)).swapaxes(0, 1).reshape(state.shape)
        state = self._norm(f"{name}.attention.output", state + self._dense(f"{name}.attention.output.dense", attended))
        wide = self._dense(f"{name}.intermediate.dense", state)
        wide *= 0.5 + 0.5 * np.tanh(wide * (0.7978846 + 0.0356774 * wide * wide))  # GELU
        return self._norm(f"{name}.output", state + self._dense(f"{name}.output.dense", wide))

    def _dense(self, name: str, rows: Vectors) -> Vectors:
        result: Vectors = rows @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return result

    def _norm(self, name: str, rows: Vectors) -> Vectors:
        scaled = (rows - rows.mean(axis=1, keepdims=True)) / np.sqrt(rows.var(axis=1, keepdims=True) + 1e-12)
        result: Vectors = scaled * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
        return result
