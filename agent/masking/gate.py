"""The one way to a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from langchain_core.messages import AIMessage, convert_to_openai_messages
from numpy.typing import NDArray

from agent.config.models import Step
from agent.config.privacy import PrivacySettings
from agent.core.budget import Budget
from agent.llm.embeddings import Embedder, LocalEmbedder
from agent.llm.models import Models
from agent.llm.prompt import MaskedMessage, Message, ModelReply, Prompt
from agent.masking.masker import Masker, Recogniser
from agent.pii.personal import PersonalColumns

_MAX_TYPED = 15
"""More texts than this are an index being built from what is not personal. Looking up names in each would be slow."""
_NOT_PROSE = ("id", "type", "name", "enum", "required", "thinking", "signature", "data")
"""Keys, in tool definitions and in a model's own replies, whose values must reach the provider unchanged."""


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
    ) -> None:
        super().__init__(personal, settings.masking, recognise, placeholders)
        self.sent: list[dict[str, Any]] = []
        self._models = models
        self._budget = budget
        # The local embedder runs inside this process, so nothing leaves through it.
        stays_here = embedder is None or isinstance(embedder, LocalEmbedder)
        self.embedder: Embedder | None = embedder if stays_here or not embedder else _GatedEmbedder(embedder, self)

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
                messages=[self._scrub_message(message) for message in raw.messages],
                tools=self._scrub_all(raw.tool_definitions()) if can_call_tools else (),
            )
            messages = convert_to_openai_messages(scrubbed.messages)
            self.sent.append({"model": model, "step": step, "messages": messages, "tools": list(scrubbed.tools)})
            return scrubbed

        calls = self._budget.calls
        failed = calls[-1].model if escalate and calls else None
        reply, call = self._models.call(step, outgoing, self._budget, failed, tools)
        calls.append(call)
        return ModelReply(reply)

    def _scrub_message(self, message: Message) -> MaskedMessage:
        scrubbed = {"content": self._scrub_all(message.content)}
        if isinstance(message, AIMessage):
            scrubbed["tool_calls"] = self._scrub_all(message.tool_calls)
        return MaskedMessage(message.model_copy(update=scrubbed))

    def _scrub_all(self, data: Any) -> Any:
        match data:
            case str():
                return self.scrub(data)
            case list():
                return [self._scrub_all(item) for item in data]
            case dict():
                return {key: item if key in _NOT_PROSE else self._scrub_all(item) for key, item in data.items()}
        return data


class _GatedEmbedder:
    def __init__(self, embedder: Embedder, gate: Gate) -> None:
        self.name = embedder.name
        self._embedder = embedder
        self._gate = gate

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        masked = list(map(self._gate.mask if len(texts) <= _MAX_TYPED else self._gate.scrub, texts))
        self._gate.sent.append({"model": self.name, "step": "embed", "texts": masked})
        return self._embedder.embed(masked)
