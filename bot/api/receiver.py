"""The routes by which programs reach the bot: the API, MCP, and what describes them."""

from collections.abc import Awaitable, Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from bot.api.app import application, description
from bot.api.calls import Calls
from bot.api.credentials import METADATA_PATH, Credentials
from bot.api.door import Door
from bot.api.problems import Problem
from bot.mcp import NOT_INSTALLED
from bot.settings.settings import Settings
from workers.intake import Intake


class ApiReceiver:
    """A `bot.server.Receiver`."""

    def __init__(self, settings: Settings, intake: Intake) -> None:
        self._calls = Calls(intake, settings.workers)
        api, credentials = application(self._calls), Credentials(settings.api)
        self.routes = [
            Route("/v1/{rest:path}", Door(api, settings.api, credentials)),
            Route("/mcp", Door(self._mcp(settings), settings.api, credentials, "/mcp")),
            Route("/openapi.json", _public(partial(description, api))),
        ]
        for resource in ("", "/mcp") if settings.api.issuer else ():
            self.routes.append(Route(METADATA_PATH + resource, _public(partial(credentials.metadata, resource))))

    def ready(self) -> bool:
        return True

    def close(self) -> None:
        self._calls.close()

    def _mcp(self, settings: Settings) -> ASGIApp:
        if not find_spec("mcp"):
            return Problem(404, NOT_INSTALLED).response
        from bot.mcp.http import OverHttp

        return OverHttp(settings, self._calls)


def _public(content: Callable[[], dict[str, Any]]) -> Callable[[Request], Awaitable[Response]]:
    async def page(request: Request) -> Response:
        return JSONResponse(content(), headers={"Access-Control-Allow-Origin": "*"})

    return page
