"""Stands in for `ollama serve` while set-up is tested. Its "import" is a copy, and it runs no model."""

import hashlib
import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    store = Path(os.environ.get("OLLAMA_MODELS", ""))

    def do_GET(self):
        self._send({"models": [{"name": f"{path.stem}:latest"} for path in self.store.glob("*.model")]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        manifest = self.store / f"{request['model']}.model"
        if self.path == "/api/create":
            [digest] = request["files"].values()
            blob = self.store / "blobs" / digest.replace(":", "-")
            if digest != f"sha256:{hashlib.sha256(blob.read_bytes()).hexdigest()}":
                return self._send({"error": "digest mismatch"})
            if "quantize" in request:
                blob.with_name("quantized").write_bytes(blob.read_bytes())
            manifest.write_text("quantized" if "quantize" in request else blob.name)
        return self._send({"modelfile": f"FROM {self.store / 'blobs' / manifest.read_text()}"})

    def _send(self, reply):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


if __name__ == "__main__":
    host, port = os.environ["OLLAMA_HOST"].split(":")
    HTTPServer((host, int(port)), Handler).serve_forever()
