"""What a worker loads before it forks, so that it is in memory once and not once in each process."""

import threading
from collections.abc import Iterator
from importlib import import_module

import httpx
from pydantic import SecretStr

from agent.core.values import Value
from agent.llm.embeddings import LocalEmbedder
from agent.service.agent import Agent
from agent.service.upkeep import Upkeep
from agent.text import lexicon
from bot.settings.settings import Settings
from bot.teams.checkup import require_sdk
from workers.handlers.work import Services

_TOOL = {"name": "answer", "description": "", "parameters": {"type": "object", "properties": {}}}
_CALL = {"id": "1", "type": "function", "function": {"name": "answer", "arguments": "{}"}}
_COMPLETION = {
    "choices": [{"index": 0, "message": {"role": "assistant", "tool_calls": [_CALL]}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
}
_RESPONSE = {
    "id": "1",
    "status": "completed",
    "output": [
        {"type": "reasoning", "id": "1", "summary": []},
        {"type": "function_call", "call_id": "1", "name": "answer", "arguments": "{}"},
    ],
    "usage": {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0},
}


def preload(settings: Settings) -> None:
    """Opens no connection, starts no thread and loads no model, since none of them is safe across a fork."""
    agent = Agent(settings)
    if settings.slack.bot_token:
        import_module("bot.slack.chat")
    if settings.teams.client_id:
        require_sdk()
        import_module("bot.teams.chat")
    agent.models.preload()
    for api in agent.models.openai_apis:
        _rehearse_model_call(api == "responses")
    if isinstance(agent.embedder, LocalEmbedder):
        import_module("fastembed")
    lexicon.is_known("qzx", person=True)  # A word that is in none of the lists reads them all.
    lexicon.nicknames("qzx")
    for kind in _kinds_of(Value):
        kind.model_rebuild(raise_errors=False)


def warm_up(services: Services) -> None:
    """Loads what each process must have for itself, now and after each change, so that no question need."""
    agent = services.answerer
    assert isinstance(agent, Agent)
    if isinstance(agent.embedder, LocalEmbedder):
        threading.Thread(target=agent.embedder.preload, name="embedder", daemon=True).start()
    Upkeep(agent).follow(unasked=bool(services.settings.refresh_minutes))


def _rehearse_model_call(responses: bool) -> None:
    """OpenAI's SDK imports and builds its types at the first reply. This one comes from memory."""
    from langchain_openai import ChatOpenAI
    from langsmith import tracing_context

    import_module("anyio._backends._asyncio")
    transport = httpx.MockTransport(lambda request: httpx.Response(200, json=_RESPONSE if responses else _COMPLETION))
    with httpx.Client(transport=transport) as client, tracing_context(enabled=False):
        model = ChatOpenAI(
            model="none",
            api_key=SecretStr("none"),
            http_client=client,
            http_async_client=httpx.AsyncClient(transport=transport),
            use_responses_api=responses,
            openai_proxy=None,
        )
        model.bind_tools([_TOOL]).invoke("")


def _kinds_of(base: type[Value]) -> Iterator[type[Value]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _kinds_of(kind)
