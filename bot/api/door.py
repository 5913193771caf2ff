"""What every request of a program passes before it is read: its origin, its credentials and its size."""

from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bot.api.credentials import Credentials
from bot.api.problems import Problem
from bot.api.settings import ApiSettings
from bot.server import MAX_BODY_BYTES, read_body
from workers.callers import Caller

_CALLER = "askrow.caller"
_TOO_LARGE = f"A request may have up to {MAX_BODY_BYTES:,} bytes. Send a shorter one."


def caller_in(request: Request) -> Caller:
    caller: Caller = request.scope[_CALLER]
    return caller


class Door:
    def __init__(self, app: ASGIApp, settings: ApiSettings, credentials: Credentials, resource: str = "") -> None:
        self._app = app
        self._credentials = credentials
        self._resource = resource
        self._origins = [origin.rstrip("/").lower() for origin in settings.origins]
        exposed = ["Location", "Retry-After", "WWW-Authenticate", "Content-Disposition"]
        self._for_pages = CORSMiddleware(self._admit, self._origins, ["*"], ["*"], expose_headers=exposed)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        origin = Request(scope).headers.get("origin")
        if origin is None:
            await self._admit(scope, receive, send)
        elif origin in self._origins:
            await self._for_pages(scope, receive, send)
        else:
            refusal = Problem(403, "Pages of this origin may not call Askrow. `api.origins` lists those that may.")
            await refusal.response(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            scope[_CALLER] = await self._credentials.caller(request.headers.get("authorization", ""), self._resource)
            unread: list[Message] = [{"type": "http.request", "body": await _body(request)}]
        except Problem as problem:
            await problem.response(scope, receive, send)
            return

        async def replayed() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, replayed, send)


async def _body(request: Request) -> bytes:
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise Problem(413, _TOO_LARGE)
    try:
        body = await read_body(request)
    except HTTPException as error:
        raise Problem(
            error.status_code, _TOO_LARGE if error.status_code == 413 else "The request was cut off."
        ) from None
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if body and request.method == "POST" and kind != "application/json":
        raise Problem(415, "Send JSON, with `Content-Type: application/json`.")
    return body
