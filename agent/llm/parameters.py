"""What to send to a model besides the prompt, going by its settings, its profile and what it has refused."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agent.config.models import ModelSettings
from agent.llm.failures import status_of
from agent.llm.prompt import Prompt
from agent.llm.providers import Endpoint

_REFUSALS = {
    "reasoning with tools": re.compile(r"tools with reasoning_effort"),
    "chat completions": re.compile(r"/responses|responses api|chatcompletion operation does not work"),
    "include": re.compile(r"encrypted content is not supported|['\"`]include['\"`]"),
    "thoughts": re.compile(r"encrypted.content|(?:signature|bound).{0,40}thinking|thinking.{0,40}(?:signature|bound)"),
    "effort": re.compile(r"effort\b|thinking.level|adaptive thinking|['\"`]reasoning['\"`]"),
    "tools": re.compile(
        r"not support (?:tool|function)|"
        r"support tool use|enable-auto-tool-choice|tools param requires|function calling is not enabled|"
        r"(?:tool|function)(?!s? with reasoning_effort| tools with)[\w ]{0,20} (?:is |are )?(?:not |un)supported|"
        r"(?:unsupported|unrecognized|unknown)[\w ]{0,30}:? \W?tools"
    ),
    "schema": re.compile(r"response_format|json_schema"),
    "temperature": re.compile(r"\btemperature\b"),
    "stop": re.compile(r"['\"`]stop['\"`]|stop_?sequences|(?:parameter|argument)[\w ]{0,12}:? stop\b"),
    "cache marks": re.compile(r"cache_control|cachepoint|prompt caching"),
    "max_tokens": re.compile(r"unsupported parameter: \W?max_tokens|use \W?max_completion_tokens"),
    "max_completion_tokens": re.compile(r"(?:unsupported|unrecognized|unknown)[\w ]{0,30}:? \W?max_completion_tokens"),
}
"""How providers say that a model does not take something."""
_SQL_STEPS = ("write_sql", "repair")
_ROOM_TO_REASON = 16_384
_ROOM_TO_REASON_HARD = 32_768


@dataclass(frozen=True)
class Parameters:
    """Of one call. `profile` is what LangChain knows of the model, which is nothing for one of your own."""

    endpoint: Endpoint
    settings: ModelSettings
    profile: Mapping[str, Any]
    refused: frozenset[str]
    step: str
    prompt: Prompt
    needs_room: bool

    @property
    def uses_responses(self) -> bool:
        return uses_responses(self.endpoint, self.settings, self.refused)

    @property
    def effort(self) -> str | None:
        if self.settings.reasoning_effort:
            return self.settings.reasoning_effort
        if self.prompt.tools and "reasoning with tools" in self.refused and not self.uses_responses:
            return "none"
        levels: Sequence[str] = () if "effort" in self.refused else self.profile.get("reasoning_effort_levels", ())
        wanted = ("medium", "high") if self.step in _SQL_STEPS else ("low", "medium")
        return next((level for level in wanted if level in levels), None)

    @property
    def reasons(self) -> bool:
        return self.effort != "none" and bool(self.effort or self.profile.get("reasoning_output"))

    @property
    def is_short(self) -> bool:
        """Whether the prompt's own limits apply. A model that reasons would meet them before its reply began."""
        return bool(self.prompt.stop or self.prompt.max_tokens) and not (self.needs_room or self.reasons)

    @property
    def max_tokens(self) -> int:
        if self.is_short:
            return min(self.prompt.max_tokens or self.settings.max_tokens, self.settings.max_tokens)
        return self.most_tokens if self.needs_room or self.reasons else self.settings.max_tokens

    @property
    def most_tokens(self) -> int:
        if "max_tokens" in self.settings.model_fields_set or not self.endpoint.is_built_in:
            return self.settings.max_tokens
        if self.prompt.max_tokens and not self.reasons:
            return self.settings.max_tokens
        room = _ROOM_TO_REASON_HARD if self.effort in ("high", "xhigh", "max") else _ROOM_TO_REASON
        return int(min(room, self.profile.get("max_output_tokens") or room))

    @property
    def marks_cache(self) -> bool:
        explicit = self.profile.get("cache", {}).get("explicit")
        on_bedrock = self.endpoint.is_bedrock and isinstance(explicit, dict) and "system" in explicit.get("targets", ())
        return (on_bedrock or self.endpoint.provider == "anthropic") and "cache marks" not in self.refused

    def options(self) -> dict[str, Any]:
        options: dict[str, Any] = {}
        if self.is_short and self.prompt.stop and "stop" not in self.refused:
            options["stop"] = list(self.prompt.stop)
        if self.effort:
            options["reasoning_effort"] = self.effort
        if not self.endpoint.is_built_in:
            return options  # Only the client's constructor is sure to take the rest.
        if self._takes_temperature:
            options["temperature"] = 0
        if self.uses_responses:
            options["store"] = False
            # With nothing stored, this is how the model's reasoning reaches its next call.
            if self.profile.get("reasoning_output", True) and "include" not in self.refused:
                options["include"] = ["reasoning.encrypted_content"]
        options |= self._limit()
        if self.prompt.schema and self.endpoint.speaks_openai and not (self.uses_responses or "schema" in self.refused):
            held = {"type": "json_schema", "json_schema": {"name": "reply", "schema": self.prompt.schema}}
            options.setdefault("extra_body", {})["response_format"] = held
        return options

    def refusal(self, error: Exception) -> str | None:
        """What this error refuses, if the call can do without it. What the operator has set is never dropped."""
        if isinstance(error, NotImplementedError):
            said = "does not support tools"
        elif status_of(error) in (400, 404, 422, 500) or isinstance(error, ValueError):
            said = str(error).lower()
        else:
            return None
        can_move = self.endpoint.speaks_openai and not self.settings.api and not self.uses_responses
        if can_move and self.effort == "none" and "reasoning with tools" in self.refused and "effort" in said:
            return "chat completions"  # It takes tools only without reasoning, and cannot do without.
        kept = {
            "tools": self.settings.tools,
            "effort": self.settings.reasoning_effort or not self.effort,
            "reasoning with tools": self.settings.reasoning_effort,
            "chat completions": not can_move,
        }
        open_ = (name for name in _REFUSALS if name not in self.refused and not kept.get(name))
        return next((name for name in open_ if _REFUSALS[name].search(said)), None)

    @property
    def _takes_temperature(self) -> bool:
        if "temperature" in self.refused or self.profile.get("temperature") is False:
            return False
        if self.endpoint.provider == "google_genai":
            return "gemini-2" in self.endpoint.model  # Google warns that later ones may loop below their default.
        return self.effort in (None, "none")

    def _limit(self) -> dict[str, Any]:
        if self.endpoint.provider == "google_genai":
            return {"max_output_tokens": self.max_tokens}
        if not self.endpoint.speaks_openai or self.uses_responses:
            return {"max_tokens": self.max_tokens}
        # LangChain renames max_tokens to max_completion_tokens, which Ollama and other servers ignore in silence.
        is_compatible = self.endpoint.provider != "azure_openai" and self.endpoint.host not in ("", "api.openai.com")
        if "max_tokens" not in self.refused and (is_compatible or "max_completion_tokens" in self.refused):
            return {"extra_body": {"max_tokens": self.max_tokens}}
        return {"max_completion_tokens": self.max_tokens}


def uses_responses(endpoint: Endpoint, settings: ModelSettings, refused: frozenset[str]) -> bool:
    """Many servers and gateways have only Chat Completions, so with an address that is tried first."""
    if not endpoint.speaks_openai or settings.api:
        return endpoint.speaks_openai and settings.api == "responses"
    return not endpoint.url or "chat completions" in refused
