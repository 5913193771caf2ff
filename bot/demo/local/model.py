"""Which model `demo` and `ask` use when settings name none."""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from agent.config.models import ModelSettings
from agent.core.errors import SetupError
from agent.core.progress import Progress
from bot.demo.local import smollm
from bot.demo.local.child import Child
from bot.demo.local.ollama import Ollama, private_ollama
from bot.demo.local.ports import LOOPBACK
from bot.settings.settings import Settings

LOCAL = "smollm2-1.7b"
"""The name of the local model among the settings' models."""

_HOSTED = {"OPENAI_API_KEY": "openai:gpt-5.4-mini", "ANTHROPIC_API_KEY": "anthropic:claude-sonnet-5"}
# On two cores it reads about 25 tokens a second, and questions take turns at it.
_LOCAL_SECONDS = 600
_LOCAL_REPLY_TOKENS = 400


@contextmanager
def chosen_model(settings: Settings, progress: Progress) -> Iterator[Settings]:
    """Settings with a model: their own, else a provider's whose key is set, else the local one, served meanwhile."""
    if named := named_model(settings):
        yield named
        return
    with LocalModel(settings.home) as local:
        yield local.used_in(settings, local.of_a_demo() or local.serve(progress))


def named_model(settings: Settings) -> Settings | None:
    """Says which model answers. None if that is the local one."""
    if settings.model or settings.models:
        _say(f"Model: {settings.model or ', '.join(settings.models)}")
        return settings
    if hosted := _hosted():
        _say(f"Model: {_HOSTED[hosted]}, because {hosted} is set. Set ASKROW_MODEL to choose another.")
        return settings.model_copy(update={"model": _HOSTED[hosted]})
    _say(
        "Model: SmolLM2 1.7B on this machine, because no key is set. It is small: a hosted model answers "
        "better and faster. To use one, set OPENAI_API_KEY, ANTHROPIC_API_KEY or ASKROW_MODEL."
    )
    return None


def is_local(settings: Settings) -> bool:
    return not (settings.model or settings.models or _hosted())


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


class LocalModel(ExitStack):
    """Its address is known from the start, so that what needs no model can run while it is being set up."""

    def __init__(self, home: Path) -> None:
        super().__init__()
        self._folder = home / "local-model"
        self._child: Child | None = None
        # Nothing else can take a port that is bound, and until something listens there, a call to it is refused.
        self._held = self.enter_context(socket.socket())
        self._held.bind((LOOPBACK, 0))
        self.ollama = Ollama(self._held.getsockname()[1])

    @property
    def is_set_up(self) -> bool:
        return smollm.is_set_up(self._folder)

    def serve(self, progress: Progress) -> Ollama:
        """Sets it up first, if need be."""
        store = smollm.ensure(self._folder, progress)
        self._held.close()
        _, self._child = self.enter_context(private_ollama(store, self._folder / "ollama.log", self.ollama.port))
        progress("Loading the model", 0, 0)
        list(self.ollama.call("generate", model=smollm.NAME))
        return self.ollama

    def share(self) -> None:
        """Others then use this server instead of their own."""
        notice = self._folder / f"serving.{self.ollama.port}"
        notice.touch()
        self.callback(notice.unlink, missing_ok=True)

    def of_a_demo(self) -> Ollama | None:
        for notice in self._folder.glob("serving.*"):
            running = Ollama(int(notice.suffix[1:]))
            if smollm.NAME in (running.models() or ()):
                return running
            notice.unlink(missing_ok=True)
        return None

    def check(self) -> None:
        """Raises if the server has ended by itself."""
        if self._child:
            self._child.check()

    @staticmethod
    def used_in(settings: Settings, ollama: Ollama) -> Settings:
        model = ModelSettings(
            model=f"ollama:{smollm.NAME}", base_url=ollama.url, tools=False, max_tokens=_LOCAL_REPLY_TOKENS
        )
        budget = settings.budget
        if "seconds" not in budget.model_fields_set:
            budget = budget.model_copy(update={"seconds": _LOCAL_SECONDS})
        return settings.model_copy(update={"models": {LOCAL: model}, "budget": budget})
