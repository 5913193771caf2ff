"""One chat model, what has been found out about what it accepts, and a request to it."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable

from agent.config.models import ModelSettings
from agent.core import tracing
from agent.core.answer import DISCARDED, ModelCall
from agent.core.budget import Budget
from agent.core.errors import AskrowError, NoReply
from agent.llm.caching import MARK, CacheMarks, goes_on
from agent.llm.calling import start
from agent.llm.failures import Outage, Unanswered, cannot_start, declined, explain, too_long
from agent.llm.pacing import Pacer, Paces
from agent.llm.parameters import Parameters, uses_responses
from agent.llm.prompt import Prompt, spoken
from agent.llm.providers import Endpoint

log = logging.getLogger(__name__)

_REST_SECONDS = 30
"""How long a model that failed goes to the back of the line."""
_REST_AFTER_HANG_SECONDS = 300
"""Longer, since each question that finds out again waits long for it."""
_CACHE_READ_SHARE, _CACHE_WRITE_SHARE = 0.1, 1.25
"""Of the input price."""
_CACHE_WRITES = ("cache_creation", "ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")


class ChatModel:
    """Its client is made at the first call, so after a worker's fork, and then shared by all threads."""

    def __init__(self, name: str, settings: ModelSettings, paces: Paces) -> None:
        self.name = name
        self.settings = settings
        self.endpoint = Endpoint(settings)
        self.pacer = Pacer(paces, self.endpoint.identity)
        self.cache_marks = CacheMarks()
        self.refused = frozenset({"tools"} if settings.tools is False else ())
        self.resting_until = 0.0
        self._clients: dict[tuple[bool, bool], BaseChatModel] = {}
        self._lock = threading.Lock()

    @property
    def calls_tools(self) -> bool:
        """As far as is known yet."""
        return "tools" not in self.refused

    def cost(self, input_tokens: int, output_tokens: int, cache_reads: int = 0, cache_writes: int = 0) -> float:
        """`input_tokens` includes those of the cache."""
        price, cached = self.settings.input_price, self.settings.cached_input_price
        fresh = input_tokens - cache_reads + (_CACHE_WRITE_SHARE - 1) * cache_writes
        read = cache_reads * (_CACHE_READ_SHARE * price if cached is None else cached)
        return (fresh * price + read + output_tokens * self.settings.output_price) / 1e6

    def do_without(self, refused: str) -> None:
        with self._lock:
            if refused not in self.refused:
                log.info("The model %s is called without %s from now on.", self.name, refused)
            self.refused |= {refused}

    def client(self, refused: frozenset[str]) -> BaseChatModel:
        responses = uses_responses(self.endpoint, self.settings, refused)
        with_temperature = not self.endpoint.is_built_in and "temperature" not in refused
        with self._lock:
            if (responses, with_temperature) not in self._clients:
                self._clients[responses, with_temperature] = self._new_client(responses, with_temperature)
            return self._clients[responses, with_temperature]

    def _new_client(self, responses: bool, with_temperature: bool) -> BaseChatModel:
        from langchain.chat_models import init_chat_model

        arguments: dict[str, Any] = self.endpoint.client_arguments(responses) | {"disable_streaming": True}
        if with_temperature:
            arguments["temperature"] = 0
        if self.endpoint.speaks_openai:
            arguments["use_responses_api"] = responses
        else:
            arguments["max_tokens"] = self.settings.max_tokens
        try:
            client: BaseChatModel = init_chat_model(model_provider=self.endpoint.langchain_provider, **arguments)
            self.endpoint.make_interruptible(client)
        except Exception as error:
            raise cannot_start(error, self.endpoint) from None
        return client


class ChatRequest:
    """A `Request`. If the model refuses a parameter, it is asked again without, and never sent that one again."""

    operation = "chat"
    parameters: Parameters
    """As last sent."""

    def __init__(self, model: ChatModel, step: str, prompt_for: Callable[[str, bool], Prompt], budget: Budget) -> None:
        self.spec, self.pacer = model.endpoint.spec, model.pacer
        self._model = model
        self._step = step
        self._prompt_for = prompt_for
        self._budget = budget
        self._needs_room = False
        self._sent_at = 0.0

    def send(self) -> Future[AIMessage]:
        model, refused = self._model, self._model.refused
        client = model.client(refused)
        prompt = self._prompt_for(model.name, "tools" not in refused)
        self.parameters = parameters = Parameters(
            model.endpoint, model.settings, client.profile or {}, refused, self._step, prompt, self._needs_room
        )
        messages: list[BaseMessage] = list(prompt.messages)
        options = parameters.options()
        if "thoughts" in refused:
            messages = [_without_thoughts(each) if isinstance(each, AIMessage) else each for each in messages]
        if parameters.marks_cache:
            messages = model.cache_marks.put_in(messages, as_blocks=model.endpoint.is_bedrock)
            options |= {"cache_control": MARK} if goes_on(messages) else {}

        tools = prompt.tool_definitions() if "tools" not in refused else []
        if tools and model.endpoint.speaks_openai:
            # The SDK checks its other arguments field by field, which for tools costs more than the rest of the call.
            flat = [{"type": "function", "strict": False} | tool["function"] for tool in tools]
            options.setdefault("extra_body", {})["tools"] = flat if parameters.uses_responses else tools
            tools = []

        async def call() -> AIMessage:
            return await _with_tools(client, model.endpoint, tools).ainvoke(messages, **options)

        self._sent_at = time.monotonic()
        return start(call())

    def receive(self, sent: Future[AIMessage]) -> tuple[AIMessage, ModelCall] | None:
        model, parameters = self._model, self.parameters
        try:
            reply = sent.result()
        except Exception as error:
            if not (refused := parameters.refusal(error)):
                raise explain(error, model.endpoint) from None
            model.do_without(refused)
            return None
        ending = _ending(reply)
        is_silent = not (reply.tool_calls or spoken(reply))
        is_unfinished = is_silent if parameters.is_short else ending == "length"
        if not is_unfinished and ending not in ("refusal", "content_filter", "context_exceeded"):
            return reply, self._receipt(self._step, reply)
        self._budget.calls.append(self._receipt(DISCARDED, reply))
        if ending == "context_exceeded":
            raise too_long(model.endpoint)
        if ending in ("refusal", "content_filter"):
            raise declined(model.endpoint)
        if not (parameters.is_short or parameters.max_tokens < parameters.most_tokens):
            raise Unanswered(
                f"The model {self.spec} used its {parameters.max_tokens:,} tokens before it had replied in full. "
                "Raise `max_tokens` in its [models.NAME] table, or lower its `reasoning_effort`."
            )
        self._needs_room = True
        return None

    def failed(self, error: AskrowError) -> None:
        log.warning("The model %s failed: %s", self._model.name, error)
        if not isinstance(error, Unanswered):
            asked = error.wait if isinstance(error, Outage) else None
            usual = _REST_AFTER_HANG_SECONDS if isinstance(error, NoReply) else _REST_SECONDS
            self._model.resting_until = time.monotonic() + (asked or usual)

    def _receipt(self, step: str, reply: AIMessage) -> ModelCall:
        prompt, cached = self.parameters.prompt, dict[str, Any]()
        if (usage := reply.usage_metadata) and usage["input_tokens"]:
            read, written = usage["input_tokens"], usage["output_tokens"]
            cached.update(usage.get("input_token_details", {}))
        else:  # Some servers do not count, and the budget must still run down.
            read = sum(len(message.text) for message in prompt.messages) // 4 + len(str(prompt.tools)) // 4
            written = (len(reply.text) + len(str(reply.tool_calls))) // 4
        tracing.describe(
            {"askrow.step": step, "gen_ai.usage.input_tokens": read, "gen_ai.usage.output_tokens": written}
        )
        cache_writes = sum(cached.get(name) or 0 for name in _CACHE_WRITES)
        return ModelCall(
            model=self._model.name,
            step=step,
            input_tokens=read,
            output_tokens=written,
            seconds=time.monotonic() - self._sent_at,
            cost=self._model.cost(read, written, min(read, cached.get("cache_read") or 0), cache_writes),
        )


def _with_tools(client: BaseChatModel, endpoint: Endpoint, tools: list[dict[str, Any]]) -> Runnable[Any, AIMessage]:
    if not tools:
        return client
    if endpoint.provider != "google_genai":
        return client.bind_tools(tools)
    from google.genai import types

    # As JSON Schema. LangChain would convert it to Google's older form, which has no maps.
    declarations = [
        types.FunctionDeclaration(
            name=tool["name"], description=tool.get("description"), parameters_json_schema=tool.get("parameters")
        )
        for tool in (each["function"] for each in tools)
    ]
    return client.bind(tools=[types.Tool(function_declarations=declarations)])


def _without_thoughts(reply: AIMessage) -> AIMessage:
    return AIMessage(str(reply.text), tool_calls=reply.tool_calls, invalid_tool_calls=reply.invalid_tool_calls)


def _ending(reply: AIMessage) -> str | None:
    """Why the reply ended, in LangChain's words."""
    told = reply.response_metadata
    if (told.get("prompt_feedback") or {}).get("block_reason"):  # Gemini did not begin.
        return "refusal"
    return told.get("normalized_finish_reason") or told.get("finish_reason")
