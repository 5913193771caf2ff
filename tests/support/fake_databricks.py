"""A Databricks workspace on loopback: its Thrift service, token endpoint and warehouse states, over TLS.

The driver will not speak to Spark's own Thrift server, whose protocol is older. `sessions` runs the SQL.
"""

import json
import ssl
import subprocess
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pyarrow
from databricks.sql.thrift_api.TCLIService import TCLIService
from databricks.sql.thrift_api.TCLIService import ttypes as t
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TTransport import TMemoryBuffer

OK = t.TStatus(t.TStatusCode.SUCCESS_STATUS)
HTTP_PATH = "/sql/1.0/warehouses/abc123"


class FakeDatabricks:
    """`sessions(request)` makes a session: it has `run(id, request)` and `list(kind, schema)`, which give Arrow
    tables, and `cancel(id)`."""

    def __init__(self, folder, sessions, port=0):
        self.certificate, key = folder / "certificate.pem", folder / "key.pem"
        made = [
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-keyout",
            key,
            "-out",
            self.certificate,
        ]
        names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(["openssl", "req", "-x509", *made, *names], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        self.server = ThreadingHTTPServer(("127.0.0.1", port), _Handler)
        self.server.socket = context.wrap_socket(self.server.socket, server_side=True, do_handshake_on_connect=False)
        self.server.workspace, self.server.handle_error = self, lambda *_: None
        self.address = f"127.0.0.1:{self.server.server_port}"
        self.query = f"http_path={HTTP_PATH}&_tls_trusted_ca_file={self.certificate}"
        self.state, self.paths, self.statements = "RUNNING", [], []
        self._new_session, self._sessions, self._operations = sessions, {}, {}
        self._threads = ThreadPoolExecutor(16)

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.server.shutdown()
        self.server.server_close()

    def OpenSession(self, request):
        self._sessions[key := uuid.uuid4().bytes] = self._new_session(request)
        version = t.TProtocolVersion.SPARK_CLI_SERVICE_PROTOCOL_V8
        handle = t.TSessionHandle(t.THandleIdentifier(key, key), version)
        return t.TOpenSessionResp(OK, version, handle, canUseMultipleCatalogs=True)

    def CloseSession(self, request):
        del self._sessions[request.sessionHandle.sessionId.guid]
        return t.TCloseSessionResp(OK)

    def ExecuteStatement(self, request):
        self.statements.append(request)
        return t.TExecuteStatementResp(OK, self._start(request, lambda session, key: session.run(key.hex(), request)))

    def GetTables(self, request):
        return t.TGetTablesResp(OK, self._start(request, lambda one, _: one.list("tables", request.schemaName)))

    def GetColumns(self, request):
        return t.TGetColumnsResp(OK, self._start(request, lambda one, _: one.list("columns", request.schemaName)))

    def GetOperationStatus(self, request):
        result = self._operation(request).result
        if not wait([result], 0.2).done:
            return t.TGetOperationStatusResp(OK, t.TOperationState.RUNNING_STATE)
        if error := result.exception():
            return t.TGetOperationStatusResp(OK, t.TOperationState.ERROR_STATE, displayMessage=str(error))
        return t.TGetOperationStatusResp(OK, t.TOperationState.FINISHED_STATE)

    def GetResultSetMetadata(self, request):
        schema = self._operation(request).result.result().schema
        text = t.TTypeDesc([t.TTypeEntry(t.TPrimitiveTypeEntry(t.TTypeId.STRING_TYPE))])
        columns = t.TTableSchema([t.TColumnDesc(name, text, at) for at, name in enumerate(schema.names)])
        form, arrow = t.TSparkRowSetType.ARROW_BASED_SET, schema.serialize().to_pybytes()
        return t.TGetResultSetMetadataResp(OK, columns, resultFormat=form, lz4Compressed=False, arrowSchema=arrow)

    def FetchResults(self, request):
        operation = self._operation(request)
        whole, start = operation.result.result(), operation.fetched
        part = whole.slice(start, request.maxRows)
        operation.fetched += part.num_rows
        batches = [t.TSparkArrowBatch(one.serialize().to_pybytes(), one.num_rows) for one in part.to_batches()]
        rows, metadata = t.TRowSet(start, [], arrowBatches=batches), self.GetResultSetMetadata(request)
        return t.TFetchResultsResp(OK, operation.fetched < whole.num_rows, rows, resultSetMetadata=metadata)

    def CancelOperation(self, request):
        self._operation(request).session.cancel(request.operationHandle.operationId.guid.hex())
        return t.TCancelOperationResp(OK)

    def CloseOperation(self, request):
        self._operations.pop(request.operationHandle.operationId.guid, None)
        return t.TCloseOperationResp(OK)

    def _start(self, request, work):
        session, key = self._sessions[request.sessionHandle.sessionId.guid], uuid.uuid4().bytes
        result = self._threads.submit(work, session, key)
        self._operations[key] = SimpleNamespace(session=session, result=result, fetched=0)
        return t.TOperationHandle(t.THandleIdentifier(key, key), t.TOperationType.EXECUTE_STATEMENT, True)

    def _operation(self, request):
        return self._operations[request.operationHandle.operationId.guid]


def arrow(rows, width):
    return pyarrow.table([[row[at] for row in rows] for at in range(width)], [f"c{at}" for at in range(width)])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        workspace, body = self.server.workspace, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        workspace.paths.append(self.path)
        signed = self.headers.get("Authorization")
        if self.path == "/oidc/v1/token" and signed == "Basic YXBwOmFwcC1zZWNyZXQ=":  # app:app-secret
            return self._send(200, json.dumps({"access_token": "good-token", "expires_in": 3600}).encode())
        if signed != "Bearer good-token":
            return self._send(401, b"")
        if self.path == "/api/2.0/sql/warehouses/abc123":
            return self._send(200, json.dumps({"state": workspace.state}).encode())
        if self.path != HTTP_PATH:
            return self._send(404, b"")
        reply = TMemoryBuffer()
        TCLIService.Processor(workspace).process(TBinaryProtocol(TMemoryBuffer(body)), TBinaryProtocol(reply))
        return self._send(200, reply.getvalue())

    do_GET = do_POST

    def _send(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
