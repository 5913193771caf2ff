"""All the configured models: which one takes a step, and what happens when it fails."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from langchain_core.messages import AIMessage

from agent.config.models import ModelSettings, RouterSettings, Step
from agent.core.answer import ModelCall
from agent.core.budget import Budget, BudgetSettings
from agent.core.errors import AskrowError, SetupError, Unavailable
from agent.llm.chat import ChatModel, ChatRequest
from agent.llm.failover import Failover
from agent.llm.pacing import MemoryPaces, Paces
from agent.llm.parameters import uses_responses
from agent.llm.prompt import Masked, Message, ModelReply, Prompt, tool_result, user
from agent.llm.router import MemoryCounts, Router, RouterCounts, Weight

_NO_MODEL = "No model is set. Set ASKROW_MODEL, such as openai:gpt-5.4-mini, or add [models.NAME] to askrow.toml."
_TYPICAL_TOKENS = (2000, 200)
_PROBE_PATIENCE = 5
_PROBE_TOOL = {
    "name": "run_query",
    "description": "Run an SQL query.",
    "parameters": {"type": "object", "properties": {"sql": {"type": "string"}}, "required": ["sql"]},
}


class Finding(NamedTuple):
    text: str
    is_fatal: bool = True


class Models:
    """`model`, if set, is the only one used: it names one of `models`, or is a `provider:model` of its own."""

    def __init__(
        self,
        model: str,
        models: Mapping[str, ModelSettings],
        router: RouterSettings,
        counts: RouterCounts | None = None,
        paces: Paces | None = None,
    ) -> None:
        if model:
            named = (name for name, settings in models.items() if model in (name, settings.model))
            name = model if model in models else next(named, model)
            models = {name: models.get(name) or ModelSettings(model=model)}
        self._models = {name: ChatModel(name, settings, paces or MemoryPaces()) for name, settings in models.items()}
        self._router = Router(router.quality, counts or MemoryCounts())

    @property
    def call_tools(self) -> bool:
        """Whether any of them can."""
        return any(model.calls_tools for model in self._models.values())

    @property
    def openai_apis(self) -> set[str]:
        """Those that the first calls will use."""
        return {
            "responses" if uses_responses(model.endpoint, model.settings, model.refused) else "chat_completions"
            for model in self._models.values()
            if model.endpoint.speaks_openai
        }

    def preload(self) -> None:
        """Import the providers' packages, so that forked workers share them. Opens no connection."""
        for model in self._models.values():
            model.endpoint.preload()

    def call(
        self,
        step: Step,
        prompt_for: Callable[[str, bool], Prompt],
        budget: Budget,
        failed: str | None = None,
        tools: bool | None = None,
    ) -> tuple[AIMessage, ModelCall]:
        """Only the privacy gate calls this. `prompt_for` gets a model's name and whether it can call tools.

        `failed` names the model whose wrong reply this call follows. With `tools`, those that can or cannot call them
        are tried first.
        """
        line = sorted(self._line_up(step, failed), key=lambda model: tools not in (None, model.calls_tools))
        requests = [ChatRequest(model, step, prompt_for, budget) for model in line]
        try:
            return Failover(requests, budget, budget.patience, budget.journal.show_wait).reply()
        except Unavailable as error:
            budget.journal.interrupt(error)
            raise

    def record(self, call: ModelCall, success: bool, weight: Weight = Weight.PLAIN) -> None:
        """Teach the router an outcome: a check, a run, a grade, or a person's feedback."""
        if len(self._models) > 1 and call.model in self._models:
            self._router.record(call, success, weight)

    def probe(self, limits: BudgetSettings) -> list[Finding]:
        """Have each model call a tool and read its result, as in a question. Returns what is wrong, if anything."""
        findings = [] if self._models else [Finding(_NO_MODEL)]
        for model in self._models.values():
            try:
                findings += _probe(model, Budget(limits))
            except AskrowError as error:
                findings.append(Finding(str(error)))
        return findings

    def _line_up(self, step: Step, failed: str | None) -> list[ChatModel]:
        if not self._models:
            raise SetupError(_NO_MODEL)
        everyone = self._models.values()
        # A step that no model lists falls to them all, which is better than no answer.
        able = [model for model in everyone if not model.settings.steps or step in model.settings.steps] or everyone
        ranked = self._router.rank(step, {model.name: model.cost(*_TYPICAL_TOKENS) for model in able}, failed)
        now = time.monotonic()
        return [self._models[name] for name in sorted(ranked, key=lambda name: self._models[name].resting_until > now)]


def _probe(model: ChatModel, budget: Budget) -> list[Finding]:
    messages: list[Message] = [user(Masked("Run the query SELECT 1 with your tool. Then reply with the word OK."))]

    def prompt(name: str, tools: bool) -> Prompt:
        return Prompt(messages, [_PROBE_TOOL]) if tools else Prompt([user(Masked("Say OK."))], max_tokens=256)

    request = ChatRequest(model, "write_sql", prompt, budget)
    reply, _ = Failover([request], budget, _PROBE_PATIENCE).reply()
    warnings = []
    if reply.tool_calls:
        messages += [ModelReply(reply), *(tool_result(Masked("1"), call["id"]) for call in reply.tool_calls)]
        Failover([request], budget, _PROBE_PATIENCE).reply()
    elif model.calls_tools:
        warnings.append("did not call the tool that it was asked to. If its server ignores tools, set `tools = false`.")
    elif model.settings.tools is None:
        warnings.append("cannot call tools, so it can answer only simple questions.")
    if request.parameters.effort == "none" and not model.settings.reasoning_effort:
        warnings.append('takes tools here only without reasoning. For better SQL, set `api = "responses"`.')
    return [Finding(f"The model {model.endpoint.spec} {warning}", is_fatal=False) for warning in warnings]
