"""Microsoft's Teams SDK, made callable from ordinary threads and deaf to its own environment variables."""

import asyncio
import logging
import os
import threading
import warnings
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar

from microsoft_teams.api.auth.cloud_environment import PUBLIC, with_overrides
from microsoft_teams.common.http import ClientOptions

from bot.teams.login import TIMEOUT_SECONDS, Login
from bot.teams.settings import TeamsSettings

_Result = TypeVar("_Result")


@contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        if before is None:
            del os.environ[name]
        else:
            os.environ[name] = before


# Importing it would load any .env in a folder above this one, and warn of previews that are not used here.
with _variable("PYTHON_DOTENV_DISABLED", "1"), warnings.catch_warnings(action="ignore"):
    from microsoft_teams.apps import App


class Sdk:
    """The SDK is async and fetches signing keys without yielding, so it gets an event loop and a thread of its own."""

    def __init__(self, settings: TeamsSettings, login: Login) -> None:
        async def token(scope: str | list[str], tenant: str | None) -> str:
            return await asyncio.to_thread(login.token)

        logging.getLogger("microsoft_teams").setLevel(logging.WARNING)
        # Another program's CLIENT_SECRET would take the place of `token`.
        with _variable("CLIENT_SECRET", ""):
            self.app = App(
                client_id=settings.client_id,
                tenant_id=settings.tenant_id,
                token=token,
                cloud=with_overrides(
                    PUBLIC, login_endpoint=settings.login_url, openid_metadata_url=settings.openid_url
                ),
                client=ClientOptions(timeout=TIMEOUT_SECONDS),
                dangerously_allow_unauthenticated_requests=False,
                fetch_user_token=False,
            )
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="teams", daemon=True).start()

    def submit(self, work: Coroutine[Any, Any, _Result]) -> Future[_Result]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
