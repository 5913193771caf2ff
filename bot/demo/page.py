"""Serves the chat page. Its routes are private to the page, and may change with it."""

import asyncio
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import uvicorn
from pydantic import Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from agent.core.values import Value
from bot.demo.local.ports import LOOPBACK
from bot.demo.slack.delivery import Attempt
from bot.demo.slack.server import FakeSlack
from bot.demo.stage import Stage
from bot.server import read_body

_POLL_SECONDS = 20
_HEADERS = {
    # A catalogue's pictures are the only thing that the page fetches from elsewhere.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' https:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


class _Act(Value):
    do: Literal["type", "press", "submit", "dismiss", "delete", "open", "stop"]
    user: str
    direct: bool = False
    channel: str = ""
    message: str = ""
    """The thread to type in, or the message to act on. A press with none is on the Home tab."""
    text: str = Field("", max_length=40_000)
    texts: tuple[str, ...] = ()


@contextmanager
def serving(stage: Stage, listener: socket.socket) -> Iterator[None]:
    closing = threading.Event()
    config = uvicorn.Config(
        _application(stage, closing), log_config=None, ws="none", lifespan="off", timeout_graceful_shutdown=3
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield
    finally:
        closing.set()
        server.should_exit = True
        thread.join(5)


def _application(stage: Stage, closing: threading.Event) -> Starlette:
    workspace = stage.slack.workspace

    async def state(request: Request) -> Response:
        """Answers once there is something newer than the version in `after`."""
        deadline, after = time.monotonic() + _POLL_SECONDS, request.query_params.get("after")
        while str(workspace.version) == after and time.monotonic() < deadline and not closing.is_set():
            await asyncio.sleep(0.04)
        user = request.query_params.get("user", "")
        view = stage.seen_by(user if user in workspace.users else stage.slack.user)
        return Response(view, media_type="application/json")

    async def act(request: Request) -> Response:
        try:
            await run_in_threadpool(_perform, stage, _Act.model_validate_json(await read_body(request)))
        except ValidationError:
            raise HTTPException(400, "That cannot be sent. Slack takes at most 40,000 characters.") from None
        except ValueError as error:
            raise HTTPException(400, str(error)) from None
        except LookupError:
            raise HTTPException(404, "That is no longer there. Reload the page.") from None
        return Response(status_code=204)

    async def file(request: Request) -> Response:
        found = workspace.files.get(request.path_params["id"])
        if not found or not found.completed:
            raise HTTPException(404)
        kind = "image/png" if found.name.endswith(".png") else "application/octet-stream"
        saved_as = f"attachment; filename*=UTF-8''{quote(found.name, safe='')}"
        return Response(found.content, media_type=kind, headers={"Content-Disposition": saved_as})

    routes = [Route("/state", state), Route("/act", act, methods=["POST"]), Route("/files/{id}", file)]
    static = Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    return Starlette(routes=[*routes, static], middleware=[Middleware(BaseHTTPMiddleware, dispatch=_own_page_only)])


async def _own_page_only(request: Request, call_next: RequestResponseEndpoint) -> Response:
    """Any web site can make a browser call loopback, directly or through a name that it points there."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    if host.partition(":")[0] not in (LOOPBACK, "localhost"):
        return PlainTextResponse(f"Open the demo at {LOOPBACK} or localhost.", 403)
    if origin != f"http://{host}" and (origin or request.method not in ("GET", "HEAD")):
        return PlainTextResponse("Only the demo's own page may do this.", 403)
    response = await call_next(request)
    response.headers.update(_HEADERS)
    return response


def _perform(stage: Stage, act: _Act) -> None:
    slack = stage.slack
    user = slack.workspace.users[act.user].id
    if act.do == "type":
        channel = act.channel if act.channel in stage.topics else slack.channel
        stage.type(user, slack.direct(user) if act.direct else channel, act.message, act.text.strip())
    elif act.do == "stop":
        slack.stop_session(act.message, user=user)
    elif act.do == "dismiss":
        slack.dismiss(user)
    elif act.do == "open":
        slack.open_app("messages" if act.direct else "home", user=user)
    elif act.do == "delete":
        if slack.workspace.messages[act.message]["user"] != user:
            raise ValueError("You can delete only your own messages.")
        slack.delete(act.message)
    elif _interact(slack, act, user).failure:
        raise ValueError("The bot did not respond. Try again.")


def _interact(slack: FakeSlack, act: _Act, user: str) -> Attempt:
    if act.do == "submit":
        return slack.submit(*act.texts, user=user)
    return slack.press(act.message, act.text, user=user) if act.message else slack.press_at_home(act.text, user=user)
