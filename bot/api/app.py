"""The API as an application: its routes, its errors and its description."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from bot.api.calls import Calls
from bot.api.problems import NOT_JSON, Problem, ProblemJson, mistakes
from bot.api.routes import router

_ABOUT = "Ask the company's data a question, or run checked SQL, with one person's rights."
_CURES = {
    400: NOT_JSON,
    404: "There is no such route. /openapi.json lists them.",
    405: "This route takes another method. /openapi.json lists them.",
}


def application(calls: Calls) -> FastAPI:
    app = FastAPI(
        title="Askrow",
        description=_ABOUT,
        version=version("askrow"),
        openapi_url=None,
        redirect_slashes=False,
        # Its own spans and logs would hold what callers send, and Askrow's traces follow a question already.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers=dict.fromkeys((Problem, RequestValidationError, HTTPException, Exception), _problem),
    )
    app.state.calls = calls
    app.include_router(router)
    return app


def description(app: FastAPI) -> dict[str, Any]:
    described = app.openapi()
    described["components"]["schemas"]["Problem"] = ProblemJson.model_json_schema()
    # That docstring is for a model that chooses among tools.
    described["components"]["schemas"]["Ask"].pop("description", None)
    return described


async def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = Problem(422, mistakes(error.errors()))
    elif isinstance(error, HTTPException):
        error = Problem(error.status_code, _CURES.get(error.status_code, error.detail), error.headers)
    elif not isinstance(error, Problem):
        error = Problem(500, "Something went wrong in Askrow. Its log has the cause.")
    return error.response
