"""Which model `demo` and `ask` use when settings name none."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from agent.config.models import ModelSettings
from agent.core.errors import SetupError
from agent.core.progress import Progress
from bot.demo.local import smollm
from bot.demo.local.child import Child
from bot.demo.local.ollama import Ollama, private_ollama
from bot.settings.settings import Settings

LOCAL = "smollm2-1.7b"
"""The name of the local model among the settings' models."""

_HOSTED = {"OPENAI_API_KEY": "openai:gpt-5.4-mini", "ANTHROPIC_API_KEY": "anthropic:claude-sonnet-5"}
# On two cores it reads about 25 tokens a second, and questions take turns at it.
_LOCAL_SECONDS = 600
_LOCAL_REPLY_TOKENS = 400


@contextmanager
def chosen_model(
    settings: Settings, progress: Progress, on_server: Callable[[Child], None] | None = None
) -> Iterator[Settings]:
    """Settings with a model: their own, else a provider's whose key is set, else the local one, served meanwhile.

    A caller that lasts, and watches the server, passes `on_server`. Others then use its server instead of their own.
    """
    if settings.model or settings.models:
        _say(f"Model: {settings.model or ', '.join(settings.models)}")
        yield settings
    elif hosted := _hosted():
        _say(f"Model: {_HOSTED[hosted]}, because {hosted} is set. Set ASKROW_MODEL to choose another.")
        yield settings.model_copy(update={"model": _HOSTED[hosted]})
    else:
        _say(
            "Model: SmolLM2 1.7B on this machine, because no key is set. It is small: a hosted model answers "
            "better and faster. To use one, set OPENAI_API_KEY, ANTHROPIC_API_KEY or ASKROW_MODEL."
        )
        with _served(settings.home / "local-model", progress, on_server) as ollama:
            progress("Loading the model", 0, 0)
            list(ollama.call("generate", model=smollm.NAME))
            yield _using(settings, ollama)


def with_hosted_model(settings: Settings) -> Settings:
    """As `chosen_model`, for a caller that must not set the local model up. It may then have none."""
    hosted = None if settings.model or settings.models else _hosted()
    return settings.model_copy(update={"model": _HOSTED[hosted]}) if hosted else settings


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def _hosted() -> str | None:
    """The variable that holds a provider's key."""
    variable = next((name for name in _HOSTED if os.environ.get(name, "").strip()), None)
    if variable == "ANTHROPIC_API_KEY" and not find_spec("langchain_anthropic"):
        raise SetupError(
            "ANTHROPIC_API_KEY is set, but its package is not installed. Install askrow[anthropic] "
            "(in a checkout: uv run --extra anthropic askrow), or unset the key to use the local model."
        )
    return variable


@contextmanager
def _served(folder: Path, progress: Progress, on_server: Callable[[Child], None] | None) -> Iterator[Ollama]:
    store = smollm.ensure(folder, progress)
    if not on_server:
        for notice in folder.glob("serving.*"):
            running = Ollama(int(notice.suffix[1:]))
            if smollm.NAME in (running.models() or ()):
                yield running
                return
            notice.unlink(missing_ok=True)
    with private_ollama(store, folder / "ollama.log") as (ollama, child):
        notice = folder / f"serving.{ollama.port}"
        if on_server:
            on_server(child)
            notice.touch()
        try:
            yield ollama
        finally:
            notice.unlink(missing_ok=True)


def _using(settings: Settings, ollama: Ollama) -> Settings:
    model = ModelSettings(
        model=f"ollama:{smollm.NAME}", base_url=ollama.url, tools=False, max_tokens=_LOCAL_REPLY_TOKENS
    )
    budget = settings.budget
    if "seconds" not in budget.model_fields_set:
        budget = budget.model_copy(update={"seconds": _LOCAL_SECONDS})
    return settings.model_copy(update={"models": {LOCAL: model}, "budget": budget})
