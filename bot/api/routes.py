"""The routes under /v1. Their docstrings and types are the OpenAPI description."""

import re
from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import partial
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Security
from fastapi.security import HTTPBearer
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field
from starlette.responses import JSONResponse, Response

from agent.core.calls import Arguments, Ask, OwnSql
from bot.api.calls import Calls
from bot.api.door import caller_in
from bot.api.problems import MEDIA_TYPE, Problem
from bot.presentation.answer_json import AnswerJson, answer_json
from bot.presentation.attachments import NoAttachment, attachment
from bot.server import STOPPING
from workers.callers import Caller
from workers.chat import AttachmentKind
from workers.store.results import Standing

WAIT_SECONDS = 58
"""Just under the minute after which nginx and most load balancers give up on a silent request."""
_STOPPING = "This bot is stopping, and the question goes on. Follow it again."
_CANCEL_SECONDS = 5
_WAIT = re.compile(r"\bwait\s*=\s*\"?([0-9]{1,9})", re.IGNORECASE)


class _Named(BaseModel):
    id: str
    thread: str = Field(description="Send it with a follow-up. A query of /v1/sql cannot be followed up")
    url: str = Field(description="The path at which the question can be fetched again")


class Answered(AnswerJson, _Named, title="Answer"):
    """The JSON of `askrow ask --json`. A question that was refused or failed is still an answer, with that `status`."""

    cancelled: bool = Field(description="It was stopped. Its `status` is then `failed`")


class Pending(_Named):
    status: Literal["pending"]
    progress: str = Field(description="What it is doing, if it is long")


def _problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        status: {"description": _MEANINGS[status], "content": content} | _headers(*_HEADERS.get(status, ()))
        for status in statuses
    }


def _headers(*names: str) -> dict[str, Any]:
    return {"headers": {name: {"schema": {"type": "string"}, "required": True} for name in names}} if names else {}


_MEANINGS = {
    400: "The body cannot be read",
    401: "The key or the token is missing, or is not accepted",
    403: "The origin is foreign, a scope is lacking, or the caller's role cannot be told",
    404: "There is no such question of this caller's, or no such file of it",
    409: "The question has no answer yet",
    410: "The result for this Idempotency-Key is no longer kept",
    413: "The body is too large",
    415: "The body is not JSON",
    422: "A field is wrong, or the Idempotency-Key was used for another request",
    429: "Over a limit. `Retry-After` says how long to wait",
    503: "Redis or the identity provider is down",
}
_HEADERS = {202: ("Location", "Retry-After"), 401: ("WWW-Authenticate",), 429: ("Retry-After",), 503: ("Retry-After",)}
_STANDINGS: dict[int | str, dict[str, Any]] = {
    200: {"model": Answered, "description": "The answer"},
    202: {"model": Pending, "description": "It is stored, and has no answer yet. Poll `Location`"}
    | _headers(*_HEADERS[202]),
}


async def _calls(request: Request) -> Calls:
    calls: Calls = request.app.state.calls
    return calls


async def _caller(request: Request) -> Caller:
    return caller_in(request)


_Calls = Annotated[Calls, Depends(_calls)]
_Caller = Annotated[Caller, Depends(_caller)]


async def _question(calls: _Calls, caller: _Caller, id: Annotated[str, Path(max_length=64)]) -> Standing:
    return await calls.find(caller, id)


async def _room(calls: _Calls, caller: _Caller) -> None:
    calls.require_room(caller)


_Question = Annotated[Standing, Depends(_question)]
_MUST_WAIT = [Depends(_room)]
_Prefer = Annotated[str, Header(description=f"`respond-async`, or `wait=SECONDS` up to {WAIT_SECONDS}")]
_Key = Annotated[
    str,
    Header(alias="Idempotency-Key", max_length=255, description="For a day, the same key gives the same question"),
]
_Part = Annotated[int | None, Query(ge=0, description="A position in `parts`. Default: the first that has rows")]
_Evidence = Annotated[int | None, Query(ge=0, description="A position in `evidence`, in place of `part`")]
_BINARY = {"schema": {"type": "string", "format": "binary"}}

router = APIRouter(
    prefix="/v1",
    dependencies=[Security(HTTPBearer(auto_error=False, description="A key, or a token of the identity provider"))],
    responses=_problems(401, 403, 422, 429, 503),
    generate_unique_id_function=lambda route: route.name,
)


@router.post("/ask", responses=_STANDINGS | _problems(400, 410, 413, 415))
async def ask(body: Ask, calls: _Calls, caller: _Caller, prefer: _Prefer = "", key: _Key = "") -> Response:
    """Ask a question in plain words. It waits up to a minute for the answer."""
    return await _submit(calls, caller, body, prefer, key)


@router.post("/sql", responses=_STANDINGS | _problems(400, 410, 413, 415))
async def run_sql(body: OwnSql, calls: _Calls, caller: _Caller, prefer: _Prefer = "", key: _Key = "") -> Response:
    """Run a query through the guard and the caller's rights, with no model."""
    return await _submit(calls, caller, body, prefer, key)


@router.get("/questions/{id}", responses=_STANDINGS | _problems(404))
async def get_question(question: _Question, calls: _Calls, prefer: _Prefer = "") -> Response:
    """The answer, or how far the question has got. It waits only with `Prefer: wait=SECONDS`."""
    if (seconds := _seconds(prefer, 0)) and question.result is None:
        calls.require_room(question.caller)
    return await _response(calls, question, seconds)


@router.delete("/questions/{id}", responses=_STANDINGS | _problems(404))
async def cancel_question(question: _Question, calls: _Calls) -> Response:
    """Stop a question, and its query. One that has been answered stays as it is."""
    if question.result is None:
        await calls.cancel(question)
    return await _response(calls, question, _CANCEL_SECONDS if calls.has_room(question.caller) else 0)


@router.get(
    "/questions/{id}/events", response_class=EventSourceResponse, dependencies=_MUST_WAIT, responses=_problems(404)
)
async def follow_question(question: _Question, calls: _Calls) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events: `progress`, with a Pending, at first and at each step, and then `answer` or `problem`."""
    shown = None
    try:
        async with aclosing(calls.follow(question)) as standings:
            async for standing in standings:
                if STOPPING.is_set() and standing.result is None:
                    raise Problem(503, _STOPPING)
                if standing.result or standing.progress != shown:
                    data = (await _response(calls, standing)).body
                    event = "answer" if standing.result else "progress"
                    yield ServerSentEvent(event=event, raw_data=_one_line(data))
                shown = standing.progress
    except Problem as problem:
        yield ServerSentEvent(event="problem", raw_data=_one_line(problem.response.body))


@router.get(
    "/questions/{id}/csv",
    response_class=Response,
    dependencies=_MUST_WAIT,
    responses={200: {"description": "In UTF-8", "content": {"text/csv": {"schema": {"type": "string"}}}}}
    | _problems(404, 409),
)
async def download_csv(question: _Question, calls: _Calls, part: _Part = None, evidence: _Evidence = None) -> Response:
    """A result as a file that is safe to open in a spreadsheet."""
    return await _file(calls, question, "csv", part, evidence)


@router.get(
    "/questions/{id}/chart",
    response_class=Response,
    dependencies=_MUST_WAIT,
    responses={200: {"description": "A picture", "content": {"image/png": _BINARY}}} | _problems(404, 409),
)
async def download_chart(
    question: _Question, calls: _Calls, part: _Part = None, evidence: _Evidence = None
) -> Response:
    """A result as a chart, if it suits one."""
    return await _file(calls, question, "chart", part, evidence)


async def _submit(calls: Calls, caller: Caller, arguments: Arguments, prefer: str, key: str) -> Response:
    if seconds := _seconds(prefer, WAIT_SECONDS):
        calls.require_room(caller)
    return await _response(calls, await calls.submit("api", caller, arguments, key), seconds)


def _seconds(prefer: str, default: int) -> int:
    if wait := _WAIT.search(prefer):
        return min(int(wait[1]), WAIT_SECONDS)
    return 0 if "respond-async" in prefer.lower() else default


def _body(standing: Standing) -> dict[str, Any]:
    named = {"id": standing.id, "thread": standing.thread, "url": f"/v1/questions/{standing.id}"}
    if (result := standing.result) is None:
        return {"status": "pending", "progress": standing.progress, **named}
    if result.ending == "unidentified":
        raise Problem(403, result.answer.text)
    return {**answer_json(result.answer), **named, "cancelled": result.ending == "cancelled"}


def _one_line(body: bytes | memoryview) -> str:
    """Some clients take these three for the end of a line, and JSON leaves them as they are."""
    text = bytes(body).decode()
    return text.replace("\x85", r"\u0085").replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")


async def _response(calls: Calls, standing: Standing, seconds: int = 0) -> Response:
    standing = await calls.outcome(standing, seconds)
    if standing.result and standing.result.abridged:
        return await calls.render(standing, "rows", _rendered)
    return _rendered(standing)


def _rendered(standing: Standing) -> Response:
    body, private = _body(standing), {"Cache-Control": "no-store"}
    if standing.result:
        return JSONResponse(body, headers=private)
    return JSONResponse(body, 202, {"Location": body["url"], "Retry-After": "1", **private})


async def _file(
    calls: Calls, standing: Standing, kind: AttachmentKind, part: int | None, evidence: int | None
) -> Response:
    if standing.result is None:
        raise Problem(409, "The question has no answer yet. Wait for it first.")
    return await calls.render(standing, "rows" if kind == "csv" else "chart", partial(_download, kind, part, evidence))


def _download(kind: AttachmentKind, part: int | None, evidence: int | None, standing: Standing) -> Response:
    assert standing.result is not None
    answer = standing.result.answer
    if evidence is not None:
        chosen = answer.evidence[evidence:]
    elif part is not None:
        chosen = answer.parts[part:]
    else:
        chosen = (*(each for each in (*answer.parts, *answer.evidence) if each.table), *answer.parts)
    if not chosen:
        raise Problem(404, "The answer has no result at that position. They count from 0.")
    try:
        file = attachment(chosen[0], kind)
    except NoAttachment as error:
        raise Problem(404, f"There is no such file: {error}") from None
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.filename)}"}
    media_type = "text/csv" if kind == "csv" else "image/png"
    return Response(file.content, headers=headers | {"Cache-Control": "no-store"}, media_type=media_type)
