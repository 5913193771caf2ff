"""One chat model, and what has been found out about what it accepts."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from agent.config.models import ModelSettings
from agent.core.answer import ModelCall
from agent.core.budget import Budget
from agent.core.errors import AskrowError, SetupError
from agent.llm.calling import TooSlow, finish
from agent.llm.failures import Outage, cannot_start, explain, status_of
from agent.llm.prompt import Prompt
from agent.llm.providers import Endpoint

_REFUSALS = {
    "reasoning": re.compile(r"tools with reasoning_effort"),
    "tools": re.compile(
        r"not support (?:tool|function)|(?:tool|function)[\w ]{0,20} (?:is |are )?(?:not |un)supported|"
        r"support tool use|enable-auto-tool-choice|tools param requires|"
        r"(?:unsupported|unrecognized|unknown)[\w ]{0,30}:? \W?tools"
    ),
    "temperature": re.compile(r"\btemperature\b"),
    "stop": re.compile(r"['\"`]stop['\"`]|stop_sequences|(?:parameter|argument)[\w ]{0,12}:? stop\b"),
    "max_tokens": re.compile(r"unsupported parameter: \W?max_tokens|use \W?max_completion_tokens"),
    "max_completion_tokens": re.compile(r"(?:unsupported|unrecognized|unknown)[\w ]{0,30}:? \W?max_completion_tokens"),
}
"""How providers say that a model does not take a parameter."""
_THOUGHTS = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)


class ChatModel:
    """Its client is made at the first call, so after a worker's fork, and then kept."""

    def __init__(self, name: str, settings: ModelSettings) -> None:
        self.name = name
        self.settings = settings
        self.endpoint = Endpoint(settings)
        self._refused: set[str] = {"tools"} if settings.tools is False else set()
        self._clients: dict[bool, BaseChatModel] = {}

    @property
    def calls_tools(self) -> bool:
        """As far as is known yet."""
        return "tools" not in self._refused

    def cost(self, input_tokens: int, output_tokens: int) -> float:
        return (input_tokens * self.settings.input_price + output_tokens * self.settings.output_price) / 1e6

    def call(
        self, step: str, prompt_for: Callable[[str, bool], Prompt], budget: Budget, seconds: float | None = None
    ) -> tuple[AIMessage, ModelCall]:
        """If the model refuses a parameter, it is asked again without, and never sent that one again."""
        needs_room = False
        while True:
            refused = frozenset(self._refused)
            client = self._client("temperature" not in refused)
            prompt = prompt_for(self.name, "tools" not in refused)
            if needs_room:
                prompt = replace(prompt, stop=(), max_tokens=None)
            options = self._options(prompt, refused)
            started = time.monotonic()
            try:
                bound = client.bind_tools(prompt.tools) if prompt.tools and "tools" not in refused else client
                reply = finish(bound.ainvoke(self._cacheable(prompt.messages), **options), budget, seconds)
            except AskrowError:
                raise
            except TooSlow:
                raise Outage(f"The model {self.endpoint.spec} did not answer in time. Try again later.") from None
            except Exception as error:
                if not (parameter := self._refusal(error, refused)):
                    raise explain(error, self.endpoint) from None
                self._refused.add(parameter)
                continue
            is_silent = not (reply.tool_calls or _THOUGHTS.sub("", reply.text).strip())
            if is_silent and (prompt.stop or prompt.max_tokens):
                needs_room = True  # A model that reasons first meets these limits before its reply begins.
            elif is_silent and _was_cut(reply):
                raise SetupError(
                    f"The model {self.endpoint.spec} used its {self.settings.max_tokens:,} tokens before it had "
                    "replied. Raise `max_tokens` in its [models.NAME] table, or ask something simpler."
                )
            else:
                return reply, self._receipt(step, prompt, reply, time.monotonic() - started)

    def _client(self, with_temperature: bool) -> BaseChatModel:
        if with_temperature not in self._clients:
            from langchain.chat_models import init_chat_model

            arguments: dict[str, Any] = self.endpoint.client_arguments() | {"disable_streaming": True}
            if with_temperature:
                arguments["temperature"] = 0
            if not self.endpoint.speaks_openai:
                arguments["max_tokens"] = self.settings.max_tokens
            elif self.endpoint.url:
                arguments["use_responses_api"] = False
            try:
                client = init_chat_model(model_provider=self.endpoint.langchain_provider, **arguments)
            except Exception as error:
                raise cannot_start(error, self.endpoint) from None
            self._clients[with_temperature] = client
        return self._clients[with_temperature]

    def _options(self, prompt: Prompt, refused: frozenset[str]) -> dict[str, Any]:
        options: dict[str, Any] = {"stop": list(prompt.stop)} if prompt.stop and "stop" not in refused else {}
        limit = min(prompt.max_tokens or self.settings.max_tokens, self.settings.max_tokens)
        if not self.endpoint.speaks_openai:
            return options | ({"max_tokens": limit} if self.endpoint.is_built_in else {})
        if prompt.tools and "reasoning" in refused:
            options["reasoning_effort"] = "none"
        # LangChain renames max_tokens to max_completion_tokens, which Ollama and other servers ignore in silence.
        is_compatible = self.endpoint.provider != "azure_openai" and self.endpoint.host not in ("", "api.openai.com")
        if "max_tokens" not in refused and (is_compatible or "max_completion_tokens" in refused):
            return options | {"extra_body": {"max_tokens": limit}}
        return options | {"max_completion_tokens": limit}

    def _cacheable(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        """Anthropic caches only up to a mark. Other providers find the unchanging start by themselves."""
        first, *rest = messages
        if self.endpoint.provider == "anthropic" and isinstance(first, SystemMessage):
            first = SystemMessage([{"type": "text", "text": first.text, "cache_control": {"type": "ephemeral"}}])
        return [first, *rest]

    def _refusal(self, error: Exception, refused: frozenset[str]) -> str | None:
        """The parameter that this error is about, if the call can do without it."""
        if isinstance(error, NotImplementedError):
            said = "does not support tools"
        elif status_of(error) in (400, 404, 422, 500) or isinstance(error, ValueError):
            said = str(error).lower()
        else:
            return None
        settled = refused | ({"tools"} if self.settings.tools else set())
        return next((name for name, words in _REFUSALS.items() if name not in settled and words.search(said)), None)

    def _receipt(self, step: str, prompt: Prompt, reply: AIMessage, seconds: float) -> ModelCall:
        if (usage := reply.usage_metadata) and usage["input_tokens"]:
            read, written = usage["input_tokens"], usage["output_tokens"]
        else:  # Some servers do not count, and the budget must still run down.
            read = sum(len(message.text) for message in prompt.messages) // 4 + len(str(prompt.tools)) // 4
            written = (len(reply.text) + len(str(reply.tool_calls))) // 4
        cost = self.cost(read, written)
        return ModelCall(
            model=self.name, step=step, input_tokens=read, output_tokens=written, seconds=seconds, cost=cost
        )


def _was_cut(reply: AIMessage) -> bool:
    """At the token limit, in OpenAI's words or Anthropic's."""
    ending = reply.response_metadata
    return ending.get("finish_reason") == "length" or ending.get("stop_reason") == "max_tokens"
