"""MCP over streamable HTTP. Each call goes through the queue."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from anyio import CancelScope
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from agent.core.calls import Arguments
from bot.api.calls import Calls
from bot.api.door import caller_in
from bot.api.problems import Problem
from bot.mcp.server import Context, mcp_server
from bot.settings.settings import Settings
from workers.store.results import Standing


class OverHttp:
    """It keeps no session, so any bot can take any request, and each request brings its own credentials."""

    def __init__(self, settings: Settings, calls: Calls) -> None:
        self._calls = calls
        self._server = mcp_server(settings, self._run)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        transport = StreamableHTTPSessionManager(self._server, stateless=True)
        async with transport.run():
            await transport.handle_request(scope, receive, send)

    async def _run(self, context: Context, arguments: Arguments) -> AsyncGenerator[Standing, None]:
        assert isinstance(context.request, Request)
        self._calls.require_room(caller := caller_in(context.request))
        standing = await self._calls.submit("mcp", caller, arguments)
        try:
            async with aclosing(self._calls.follow(standing)) as standings:
                async for standing in standings:
                    yield standing
        finally:
            if standing.result is None:  # The client has gone, and nobody else could fetch it.
                with CancelScope(shield=True), suppress(Problem):
                    await self._calls.cancel(standing)
