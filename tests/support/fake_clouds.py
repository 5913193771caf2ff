"""As much of Snowflake's and BigQuery's HTTP as their drivers need, to show what is sent and what comes of it."""

import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


class Failure(Exception):
    """Raised by a reply, with the vendor's code and message."""


class _Fake:
    """`replies` are pairs of a pattern for SQL and a result or a function. The last that matches is used."""

    def __init__(self):
        self.requests, self.replies = [], []
        self.cancelled = threading.Event()
        fake = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            wbufsize = -1

            def do_POST(self):
                raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                raw = gzip.decompress(raw) if self.headers.get("Content-Encoding") == "gzip" else raw
                body = json.loads(raw) if raw.startswith(b"{") else dict(parse_qsl(raw.decode()))
                url = urlsplit(self.path)
                request = {"path": url.path, "query": dict(parse_qsl(url.query)), "body": body, "headers": self.headers}
                fake.requests.append(request)
                status, reply = fake.handle(**request)
                sent = json.dumps(reply).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(sent)))
                self.end_headers()
                self.wfile.write(sent)

            do_GET = do_POST

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *arguments: None
        self.address = f"127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def on(self, pattern, reply):
        self.replies.append((pattern, reply))

    def reply(self, sql):
        found = next((reply for pattern, reply in reversed(self.replies) if re.search(pattern, sql, re.S)), [])
        if isinstance(found, Failure):
            raise found
        return found(sql) if callable(found) else found

    def close(self):
        self.cancelled.set()
        self._server.shutdown()
        self._server.server_close()


def table(names, *rows):
    return [dict(zip(names.split(), row, strict=True)) for row in rows]


class Typed(str):
    """A value as it is on the wire, with the vendor's name for its type."""

    def __new__(cls, text, kind, **more):
        value = super().__new__(cls, text)
        value.kind, value.more = kind, more
        return value


def _columns(rows, integer, text):
    for name in rows[0] if rows else ["nothing"]:
        sample = next((row[name] for row in rows if row[name] is not None), "")
        kind = integer if isinstance(sample, int) else getattr(sample, "kind", text)
        yield {"name": name, "type": kind, **getattr(sample, "more", {})}


class FakeSnowflake(_Fake):
    @property
    def url(self):
        return f"snowflake://me@{self.address}/shop/public?protocol=http&use_proxy_env=false&warehouse=small"

    @property
    def statements(self):
        return [each["body"] for each in self.requests if each["path"].endswith("query-request")]

    @property
    def logins(self):
        return [each["body"]["data"] for each in self.requests if each["path"].endswith("login-request")]

    def handle(self, path, query, body, headers):
        try:
            if path.endswith("login-request"):
                self.reply("LOGIN")
                given = body["data"].get("SESSION_PARAMETERS", {}).items()
                parameters = [{"name": name, "value": value} for name, value in given]
                data = {"token": "t", "masterToken": "m", "sessionId": 77, "parameters": parameters, "sessionInfo": {}}
            elif path.endswith("query-request"):
                if "CANCEL_ALL_QUERIES(77)" in body["sqlText"]:
                    self.cancelled.set()
                data = self._result(self.reply(body["sqlText"]))
            elif path == "/token":
                return 200, {"access_token": "from-the-provider", "token_type": "Bearer", "expires_in": 600}
            else:
                data = None
        except Failure as failure:
            code, message = failure.args
            data = {"errorCode": code, "sqlState": "42000", "queryId": "q"}
            return 200, {"success": False, "code": code, "message": message, "data": data}
        return 200, {"success": True, "data": data}

    def _result(self, rows):
        shape = {"nullable": True, "scale": 0, "precision": 38, "length": 99, "byteLength": 99}
        return {
            "queryId": "01234567-0000-0000-0000-000000000000",
            "queryResultFormat": "json",
            "statementTypeId": 4096,
            "rowtype": [shape | column for column in _columns(rows, "fixed", "text")],
            "rowset": [[None if cell is None else str(cell) for cell in row.values()] for row in rows],
            "total": len(rows),
            "returned": len(rows),
        }


class FakeBigQuery(_Fake):
    def __init__(self):
        super().__init__()
        self.datasets = {"shop": "EU"}
        self.estimate = lambda sql: {"totalBytesProcessed": 0}
        self.billed = lambda sql: self.estimate(sql)["totalBytesProcessed"]
        self.slow = "nothing is slow"
        self._jobs = {}

    @property
    def url(self):
        return f"bigquery://acme/shop?api_endpoint=http://{self.address}"

    @property
    def jobs(self):
        """Those that are no dry runs."""
        made = (each["body"]["configuration"] for each in self.requests if each["path"].endswith("/jobs"))
        return [job for job in made if not job.get("dryRun")]

    def handle(self, path, query, body, headers):
        match path.split("/")[3:]:
            case ["projects", project, "datasets"]:
                listed = (({"projectId": project, "datasetId": name}, place) for name, place in self.datasets.items())
                return 200, {"datasets": [{"datasetReference": one, "location": place} for one, place in listed]}
            case ["projects", project, "datasets", dataset, "tables"]:
                return 200, {
                    "tables": [{"tableReference": {"projectId": project, "datasetId": dataset, "tableId": "t"}}]
                }
            case [*_, "t:testIamPermissions"]:
                return 200, {"permissions": body["permissions"][:1]}
            case ["projects", _, "jobs"]:
                return 200, self._start(body)
            case ["projects", _, "jobs", job, "cancel"]:
                self.cancelled.set()
                self._jobs[job][0]["status"] = {"state": "DONE", "errorResult": {"reason": "stopped", "message": "No."}}
                return 200, {"job": self._jobs[job][0]}
            case ["projects", _, "jobs", job]:
                return 200, self._jobs[job][0]
            case ["projects", _, "queries", job]:
                return 200, self._page(*self._jobs[job], query)
        return 200, {"access_token": "from-the-provider", "token_type": "Bearer", "expires_in": 3600}

    def _start(self, job):
        asked, rows = job["configuration"]["query"], []
        sql, is_own = asked["query"], "INFORMATION_SCHEMA" in asked["query"] or "__TABLES__" in asked["query"]
        job["jobReference"]["location"] = job["jobReference"].get("location") or "EU"
        job |= {"status": {"state": "DONE"}, "statistics": {"query": {"statementType": sql.split()[0]}}}
        try:
            if job["configuration"].get("dryRun"):
                job["statistics"]["query"] |= self.estimate(sql)
            elif not is_own and self.billed(sql) > int(asked.get("maximumBytesBilled", 2**62)):
                raise Failure("bytesBilledLimitExceeded", "Query exceeded limit for bytes billed.")
            elif re.search(self.slow, sql):
                job["status"] = {"state": "RUNNING"}
            else:
                rows = self.reply(sql)
                job["statistics"]["query"]["totalBytesBilled"] = 0 if is_own else self.billed(sql)
        except Failure as failure:
            job["status"]["errorResult"] = dict(zip(("reason", "message"), failure.args, strict=True))
        self._jobs[job["jobReference"]["jobId"]] = job, rows
        return job

    def _page(self, job, rows, query):
        if job["status"]["state"] == "RUNNING":
            self.cancelled.wait(0.05)
            return {"jobReference": job["jobReference"], "jobComplete": False}
        start = int(query.get("pageToken", 0))
        end = start + int(query.get("maxResults", len(rows)))
        page = [
            {"f": [{"v": getattr(cell, "more", {}).get("v", cell)} for cell in row.values()]} for row in rows[start:end]
        ]
        return {
            "jobReference": job["jobReference"],
            "jobComplete": True,
            "schema": {"fields": list(_columns(rows, "INTEGER", "STRING"))},
            "totalRows": len(rows),
            **({"rows": page} if page else {}),
            **({"pageToken": str(end)} if start < end < len(rows) else {}),
        }
