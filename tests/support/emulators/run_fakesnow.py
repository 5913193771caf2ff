"""`python run_fakesnow.py PORT`, with `fakesnow[server]` and `snowflake-connector-python<5`, which it needs.

Added to it: a statement's time limit and row limit, cancelling, and an SQL error in the place of a 500, which the
connector would retry for ever.
"""

import asyncio
import gzip
import json
import sys
from contextlib import suppress
from importlib import import_module

import uvicorn
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

server = import_module("fakesnow.server")  # The package has a function of the same name.


def failure(code, message):
    return JSONResponse({"data": {"errorCode": code}, "code": code, "message": message, "success": False})


async def query(request):
    body = await request.body()
    is_packed = request.headers.get("Content-Encoding") == "gzip"
    asked = json.loads(gzip.decompress(body) if is_packed else body)
    duck, limits = server.to_conn(server.to_token(request))._duck_conn, asked.get("parameters") or {}
    if "SYSTEM$CANCEL_ALL_QUERIES" in asked["sqlText"]:
        duck.interrupt()
        return failure("000604", "Cancelled.")
    if rows := limits.get("ROWS_PER_RESULTSET"):
        with suppress(Exception):
            tree = server.parse_one(asked["sqlText"])
            own = tree.args.get("limit")
            if not own or int(own.expression.name) > int(rows):
                asked["sqlText"] = tree.limit(int(rows)).sql("snowflake")
        request._body = gzip.compress(json.dumps(asked).encode()) if is_packed else json.dumps(asked).encode()
    timer = asyncio.get_running_loop().call_later(int(limits.get("STATEMENT_TIMEOUT_IN_SECONDS", 600)), duck.interrupt)
    response = await server.query_request(request)
    timer.cancel()
    return failure("002003", json.loads(response.body)["message"]) if response.status_code == 500 else response


async def login(request):
    answer = json.loads((await server.login_request(request)).body)
    answer["data"] |= {"sessionId": len(server.sessions), "masterToken": "unused"}
    return JSONResponse(answer)


if __name__ == "__main__":
    own = [
        Route("/queries/v1/query-request", query, methods=["POST"]),
        Route("/session/v1/login-request", login, methods=["POST"]),
    ]
    uvicorn.run(Starlette(routes=[*own, *server.routes]), port=int(sys.argv[1]), log_level="warning")
