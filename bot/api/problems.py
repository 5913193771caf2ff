"""Errors as problem details (RFC 9457)."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel, Field
from starlette.responses import JSONResponse

MEDIA_TYPE = "application/problem+json"
NOT_JSON = "The body is not JSON in UTF-8."
_MAX_MISTAKES = 5


class ProblemJson(BaseModel, title="Problem"):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, and the cure")


class Problem(Exception):
    def __init__(self, status: int, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.headers = headers

    @property
    def response(self) -> JSONResponse:
        body = ProblemJson(title=HTTPStatus(self.status).phrase, status=self.status, detail=str(self))
        return JSONResponse(body.model_dump(), self.status, self.headers, MEDIA_TYPE)


def mistakes(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's errors in words, without the values that were sent."""
    lines = []
    for error in list(errors)[:_MAX_MISTAKES]:
        place = ".".join(str(step)[:40] for step in error["loc"] if step not in ("body", "header", "query", "path"))
        if error["type"] == "json_invalid":
            return NOT_JSON
        message = "It is empty" if error["type"] == "string_pattern_mismatch" else error["msg"]
        lines.append(f"{place or 'The body'}: {message}.")
    return " ".join(lines).encode(errors="replace").decode()
