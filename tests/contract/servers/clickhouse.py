"""The real ClickHouse engine, as chdb embeds it, behind as much of its HTTP interface as its driver uses.

    uv run --no-project --with chdb python tests/contract/servers/clickhouse.py PORT

chdb has one account. Here the password of all is `secret`, and `readonly1` and `readonly2` start with that setting.
"""

import base64
import json
import re
import sys
import tempfile
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import chdb

CONFIG = "<clickhouse><query_log><database>system</database><table>query_log</table></query_log></clickhouse>"
OF_HTTP = {"database", "query_id", "query", "wait_end_of_query", "client_protocol_version", "enable_http_compression"}


def literal(text):
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        given = dict(parse_qsl(urlsplit(self.path).query))
        sql = given.get("query", "") + self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        account = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        user, _, password = account.partition(":")
        if password != "secret":
            return self.refuse(f"Code: 516. DB::Exception: {user}: Authentication failed. (AUTHENTICATION_FAILED)")
        with closing(chdb.connect(self.server.place)) as connection:
            try:
                connection.query(f"USE `{given.get('database', 'default')}`")
                if user.startswith("readonly"):
                    connection.query(f"SET readonly = {user[-1]}")
                if settings := [f"{name} = {literal(value)}" for name, value in given.items() if name not in OF_HTTP]:
                    connection.query(f"SET {', '.join(settings)}")
                parts = self.results(connection, sql, given.get("query_id", ""))
                first = next(parts, None)
            except RuntimeError as error:
                return self.refuse(str(error))
            return self.answer(first, parts, given.get("session_timezone"))

    def results(self, connection, sql, query_id):
        # chdb makes up each query's id, so the one that was asked for goes into the text.
        sql = re.sub(r"KILL QUERY WHERE query_id = '([\w-]+)'", r"KILL QUERY WHERE startsWith(query, '/* \1 */')", sql)
        sql, form = re.fullmatch(r"(?s)(.*?)(?:\s+FORMAT (\w+))?\s*", sql).groups()
        sql = f"/* {query_id} */ {sql}" if query_id.startswith("askrow") else sql
        if form == "Native" and re.match(r"(?is)(\s|/\*[^*]*\*/|\()*(SELECT|WITH)\b", sql):
            connection.query(f"EXPLAIN AST {sql}")  # A stream would not say what is wrong with its syntax.
            with connection.send_query(sql, form) as stream:
                yield from stream
        else:
            yield connection.query(sql, form or "TabSeparated")

    def answer(self, first, rest, zone):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("X-ClickHouse-Timezone", zone or "UTC")
        read = 0 if first is None else first.storage_bytes_read()
        self.send_header("X-ClickHouse-Summary", json.dumps({"read_bytes": str(read)}))
        self.end_headers()
        try:
            for part in chain([] if first is None else [first], rest):
                self.chunk(part.bytes())
        except RuntimeError as error:
            self.chunk(str(error).encode())
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")

    def chunk(self, data):
        if data:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def refuse(self, message):
        print(message, file=sys.stderr, flush=True)
        body = message[max(0, message.find("Code: ")) :].encode()
        self.send_response(500)
        self.send_header("X-ClickHouse-Exception-Code", (re.findall(r"Code: (\d+)", message) or ["0"])[0])
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler) as server,
    ):
        Path(folder, "config.xml").write_text(CONFIG)
        server.place = f"{folder}/data?config-file={folder}/config.xml"
        with closing(chdb.connect(server.place)):  # The engine stops with its last connection.
            server.serve_forever()
