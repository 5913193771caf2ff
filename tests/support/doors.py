"""The API and MCP as their clients see them."""

import sys
from contextlib import asynccontextmanager, contextmanager

import httpx
import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

NO_SLACK = dict.fromkeys(("SLACK_BOT_TOKEN", "SLACK_SIGNING_SECRET", "SLACK_APP_TOKEN"))
"""For a `Stack` with no chat platform."""


def key(name, user="ana@example.com", **more):
    """Its table of askrow.toml. Its token is `NAME-token`."""
    lines = (
        f"{field} = {str(value).lower() if value in (True, False) else repr(value)}" for field, value in more.items()
    )
    return "\n".join((f"[api.keys.{name}]", f'token = "{name}-token"', f'user = "{user}"', *lines, ""))


def api(stack, name="", token=""):
    headers = {"Authorization": f"Bearer {token or f'{name}-token'}"} if name or token else {}
    return httpx.Client(base_url=f"http://127.0.0.1:{stack.port}", headers=headers, timeout=90, verify=False)


class Mcp:
    """The official client, for code that is not async."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client
        self.progress = []

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def start(self, tool, /, **arguments):
        """Returns a future, which can be cancelled."""

        async def note(progress, total, message):
            self.progress.append(message)

        return self.portal.start_task_soon(self.client.call_tool, tool, arguments, None, note)

    def __call__(self, tool, /, **arguments):
        result = self.start(tool, **arguments).result()
        assert result.is_error == (result.structured_content["status"] in ("failed", "refused"))
        return result.structured_content


@contextmanager
def _connected(connect):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(connect()) as client:
        yield Mcp(portal, client)


def over_http(stack, name="", token="", mode="auto", auth=None):
    @asynccontextmanager
    async def connect():
        headers = {} if auth else {"Authorization": f"Bearer {token or f'{name}-token'}"}
        async with (
            httpx2.AsyncClient(headers=headers, auth=auth, timeout=90, verify=False) as http,
            Client(streamable_http_client(f"http://127.0.0.1:{stack.port}/mcp", http_client=http), mode=mode) as client,
        ):
            yield client

    return _connected(connect)


def over_stdio(env, *arguments):
    command = StdioServerParameters(command=sys.executable, args=["-m", "bot.cli", "mcp", *arguments], env=env)
    return _connected(lambda: Client(command))
