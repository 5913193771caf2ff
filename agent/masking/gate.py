"""The one way to a model."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from langchain_core.messages import convert_to_openai_messages
from numpy.typing import NDArray

from agent.config.models import Step
from agent.config.privacy import PrivacySettings
from agent.core.budget import Budget
from agent.llm.embeddings import Embedder, LocalEmbedder
from agent.llm.models import Models
from agent.llm.prompt import Masked, MaskedMessage, Message, ModelReply, Prompt
from agent.masking.masker import Masker
from agent.masking.names import Recogniser
from agent.masking.placeholders import PLACEHOLDER, kind_of
from agent.masking.prose import PersonalWords
from agent.masking.text import without_thoughts
from agent.pii.personal import PersonalColumns

_SQL_STRING = re.compile(r"'((?:[^']|'')*)'")
_MAX_TYPED = 15
"""More texts than this are an index being built from what is not personal. Looking up names in each would be slow."""


class Gate(Masker):
    """One question's way to its models. `sent` holds exactly what went to each."""

    def __init__(
        self,
        models: Models,
        personal: PersonalColumns,
        settings: PrivacySettings,
        budget: Budget,
        *,
        embedder: Embedder | None,
        recognise: Recogniser,
        placeholders: Mapping[str, str] = {},
        personal_words: PersonalWords = lambda texts: None,
        secret: str = "",
        terms: frozenset[str] = frozenset(),
    ) -> None:
        """`secret` is that of a caller who must not see personal values, whatever settings say of models."""
        # Errors and choices hold stored values too, and only masking takes them out.
        masking = settings.masking or not settings.show_rows or bool(secret)
        super().__init__(personal, masking, recognise, placeholders, personal_words, secret, terms)
        self.sent: list[dict[str, Any]] = []
        self._as_sent: dict[int, tuple[Message, Message]] = {}
        """By identity: each message that has gone out, and the form that it went in."""
        self._authors: dict[int, tuple[ModelReply, str]] = {}
        self._models = models
        self._budget = budget
        # The local embedder runs inside this process, so nothing leaves through it.
        stays_here = embedder is None or isinstance(embedder, LocalEmbedder)
        self.embedder: Embedder | None = embedder if stays_here or not embedder else _GatedEmbedder(embedder, self)
        self.value_embedder = self.embedder if stays_here or settings.show_rows else None
        """For finding stored values by their meaning, which shows the embedder those values."""

    def ask(
        self, step: Step, prompt: Callable[[bool], Prompt], *, escalate: bool = False, tools: bool | None = None
    ) -> ModelReply:
        """Call the step's model, out of the budget. `prompt` is told whether that model can call tools.

        With `escalate`, a stronger model than the last one is preferred, and with `tools`, one that can or cannot call
        them. The reply still holds its placeholders.
        """
        self._budget.allow_model_call()

        def outgoing(model: str, can_call_tools: bool) -> Prompt:
            raw = prompt(can_call_tools)
            scrubbed = replace(
                raw,
                messages=[self._outgoing(message, model) for message in raw.messages],
                tools=raw.tool_definitions() if can_call_tools else (),
            )
            messages = convert_to_openai_messages(scrubbed.messages)
            self.sent.append({"model": model, "step": step, "messages": messages, "tools": list(scrubbed.tools)})
            self.sent[-1] |= {"schema": raw.schema} if raw.schema else {}
            return scrubbed

        calls = self._budget.calls
        failed = calls[-1].model if escalate and calls else None
        reply, call = self._models.call(step, outgoing, self._budget, failed, tools)
        calls.append(call)
        self._authors[id(reply)] = ModelReply(reply), call.model
        return ModelReply(reply)

    def adopt(self, text: str, placeholders: Mapping[str, str]) -> Masked:
        """For text that was masked in another turn, whose placeholders may be somebody else's."""

        def own(found: re.Match[str]) -> str:
            known = found[0] in placeholders
            return self.mask_value(placeholders[found[0]], kind_of(found[0])) if known else "…"

        return self.scrub(PLACEHOLDER.sub(own, text))

    def mask_within(self, text: str, personal: Sequence[str]) -> Masked:
        """For text of which it is known which values in it are personal."""
        if personal:
            spelled = "|".join(map(re.escape, sorted(filter(None, personal), key=len, reverse=True)))
            text = re.sub(spelled, lambda found: self.mask_value(found[0], "name"), text)
        return self.remask(text)

    def mask_strings(self, sql: Masked, values: Collection[str]) -> Masked:
        """Replaces the strings of a query that are among `values`, personal or not."""
        hidden = {value.strip().casefold() for value in values}

        def masked(found: re.Match[str]) -> str:
            value = found[1].replace("''", "'")
            return f"'{self.mask_value(value)}'" if value.strip().casefold() in hidden else found[0]

        return Masked(_SQL_STRING.sub(masked, sql))

    def _outgoing(self, message: Message, model: str) -> Message:
        """A message is scrubbed once, and a model's own never: providers reject a changed past."""
        if id(message) in self._authors:
            reply, author = self._authors[id(message)]
            return reply if author == model else without_thoughts(reply)
        if id(message) not in self._as_sent:
            scrubbed = message.model_copy(update={"content": self.scrub(message.text)})
            self._as_sent[id(message)] = message, MaskedMessage(scrubbed)
        return self._as_sent[id(message)][1]


class _GatedEmbedder:
    def __init__(self, embedder: Embedder, gate: Gate) -> None:
        self.name = embedder.name
        self._embedder = embedder
        self._gate = gate

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        masked = list(map(self._gate.mask if len(texts) <= _MAX_TYPED else self._gate.scrub, texts))
        self._gate.sent.append({"model": self.name, "step": "embed", "texts": masked})
        return self._embedder.embed(masked)
