"""An OAuth 2.1 authorisation server on loopback, at which one person is always signed in."""

import json
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.loopback import LoopbackServer


class IdentityProvider(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.email = "ana@example.com"
        self.fetches = 0

    def token(self, aud, key=None, kid="1", algorithm="ES256", **changes):
        claims = {"iss": self.url, "aud": aud, "exp": time.time() + 600, "email": self.email, "scope": "askrow"}
        claims = {name: value for name, value in (claims | changes).items() if value is not None}
        return jwt.encode(claims, None if algorithm == "none" else key or self.key, algorithm, {"kid": kid})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        if address.path == "/.well-known/openid-configuration":
            places = {
                f"{name}_endpoint": f"{provider.url}/{name}" for name in ("authorization", "token", "registration")
            }
            offers = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            self._send({"issuer": provider.url, "jwks_uri": f"{provider.url}/keys", **places, **offers})
        elif address.path == "/keys":
            provider.fetches += 1
            self._send({"keys": [jwt.algorithms.ECAlgorithm.to_jwk(provider.key.public_key(), True) | {"kid": "1"}]})
        elif address.path == "/authorization":
            asked = dict(parse_qsl(address.query))
            back = urlencode({"code": asked["scope"], "state": asked["state"]})
            self._send({}, 302, Location=f"{asked['redirect_uri']}?{back}")
        else:
            self._send({}, 404)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/registration":
            self._send(json.loads(body) | {"client_id": "client"}, 201)
            return
        asked = dict(parse_qsl(body))
        self._send({"access_token": self.server.token(asked["resource"], scope=asked["code"]), "token_type": "Bearer"})

    def _send(self, content, status=200, **headers):
        body = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
