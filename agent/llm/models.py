"""All the configured models: which one takes a step, and what happens when it fails."""

import logging
import time
from collections.abc import Callable, Mapping

from langchain_core.messages import AIMessage

from agent.config.models import ModelSettings, RouterSettings, Step
from agent.core.answer import ModelCall
from agent.core.budget import Budget, BudgetSettings
from agent.core.errors import AskrowError, BudgetSpent, SetupError
from agent.llm.chat import ChatModel
from agent.llm.failures import Outage
from agent.llm.prompt import Masked, Prompt, user
from agent.llm.router import MemoryCounts, Router, RouterCounts, Weight

log = logging.getLogger(__name__)

_NO_MODEL = "No model is set. Set ASKROW_MODEL, such as openai:gpt-5.4-mini, or add [models.NAME] to askrow.toml."
_TYPICAL_TOKENS = (2000, 200)
_PAUSES = (0.25, 1.0)
"""Seconds before the second and the third try, once every model has had an outage."""
_MAX_PAUSE_SECONDS = 15
_REST_SECONDS = 30
"""How long a model that failed goes to the back of the line."""
_PROBE_SECONDS = 60


class Models:
    """`model`, if set, is the only one used: it names one of `models`, or is a `provider:model` of its own."""

    def __init__(
        self,
        model: str,
        models: Mapping[str, ModelSettings],
        router: RouterSettings,
        counts: RouterCounts | None = None,
    ) -> None:
        if model:
            named = (name for name, settings in models.items() if model in (name, settings.model))
            name = model if model in models else next(named, model)
            models = {name: models.get(name) or ModelSettings(model=model)}
        self._models = {name: ChatModel(name, settings) for name, settings in models.items()}
        self._router = Router(router.quality, counts or MemoryCounts())
        self._resting_until: dict[str, float] = {}

    @property
    def call_tools(self) -> bool:
        """Whether any of them can."""
        return any(model.calls_tools for model in self._models.values())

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
        waiting = sorted(self._line_up(step, failed), key=lambda model: tools not in (None, model.calls_tools))
        errors: dict[str, AskrowError] = {}
        for pause in (*_PAUSES, None):
            for model in waiting:
                # A model that hangs must leave time for the next one.
                seconds = None if model is waiting[-1] else budget.seconds_left() / 2
                try:
                    return model.call(step, prompt_for, budget, seconds)
                except (Outage, SetupError) as error:
                    errors[model.name] = error
                    self._rest(model, error)
            outages = {name: error for name, error in errors.items() if isinstance(error, Outage)}
            if pause is None or not outages:
                break
            pause = min(max(pause, outage.wait or 0) for outage in outages.values())
            if pause > min(_MAX_PAUSE_SECONDS, budget.seconds_left() / 2):
                break
            waiting = [model for model in waiting if model.name in outages and (outages[model.name].wait or 0) <= pause]
            budget.cancelled.wait(pause)
            budget.seconds_left()
        raise next(iter((outages or errors).values()))

    def record(self, call: ModelCall, success: bool, weight: Weight = Weight.PLAIN) -> None:
        """Teach the router an outcome: a check, a run, a grade, or a person's feedback."""
        if len(self._models) > 1 and call.model in self._models:
            self._router.record(call, success, weight)

    def probe(self) -> list[str]:
        """Ask each model for one word. Returns what is wrong, if anything."""
        problems = [] if self._models else [_NO_MODEL]
        prompt = Prompt([user(Masked("Reply with the word OK."))], max_tokens=256)
        for model in self._models.values():
            try:
                model.call("probe", lambda name, tools: prompt, Budget(BudgetSettings(seconds=_PROBE_SECONDS)))
            except BudgetSpent:
                problems.append(f"The model {model.endpoint.spec} did not answer in {_PROBE_SECONDS} seconds.")
            except AskrowError as error:
                problems.append(str(error))
        return problems

    def _line_up(self, step: Step, failed: str | None) -> list[ChatModel]:
        if not self._models:
            raise SetupError(_NO_MODEL)
        everyone = self._models.values()
        # A step that no model lists falls to them all, which is better than no answer.
        able = [model for model in everyone if not model.settings.steps or step in model.settings.steps] or everyone
        ranked = self._router.rank(step, {model.name: model.cost(*_TYPICAL_TOKENS) for model in able}, failed)
        now = time.monotonic()
        return [self._models[name] for name in sorted(ranked, key=lambda name: self._resting_until.get(name, 0) > now)]

    def _rest(self, model: ChatModel, error: AskrowError) -> None:
        if len(self._models) > 1:
            log.warning("Passing over the model %s: %s", model.name, error)
            asked = error.wait if isinstance(error, Outage) else None
            self._resting_until[model.name] = time.monotonic() + (asked or _REST_SECONDS)
