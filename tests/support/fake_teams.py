"""A fake Teams on loopback: sign-in, signing keys, the connector and OneDrive, refusing what they refuse.

asked = teams.say("How many orders?", mention=True)   # a root post in `teams.channel`
teams.say("and in 2024?", to=asked["conversation"]["id"])
teams.press(teams.posts(asked["conversation"]["id"])[0], "Wrong", text="It counted returns")
"""

import itertools
import json
import re
import secrets
import threading
import time
import uuid
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import httpx
import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.hashes import SHA256

from tests.support.teams_cards import CONSENT, Refusal, buttons_of, check

CLIENT_ID = "11111111-1111-4111-8111-111111111111"
TEAM = "19:team@thread.tacv2"
TENANT = "22222222-2222-4222-8222-222222222222"
OTHER_TENANT = "33333333-3333-4333-8333-333333333333"
BOT = {"id": f"28:{CLIENT_ID}", "name": "Askrow"}


@cache
def signing_key(name):
    return rsa.generate_private_key(65537, 2048)


@dataclass
class Conversation:
    kind: str
    members: list | None = None
    """None is everyone."""
    shared: bool = False


@dataclass
class Fault:
    """`route` is the name of one of the fake's handlers, such as `send`."""

    route: str
    status: int = 0
    """0 drops the connection."""
    code: str = ""
    after: bool = False
    times: int = 1
    headers: dict = field(default_factory=dict)


class FakeTeams:
    def __init__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.teams = self
        self._ids = itertools.count(1_700_000_000_000)
        self._secret = secrets.token_hex(16)
        self._token = jwt.encode({"appid": CLIENT_ID, "exp": int(time.time()) + 3600}, secrets.token_hex(32))
        self._lock = threading.RLock()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.service_url = f"{self.url}/teams/"
        self.settings = {
            "client_id": CLIENT_ID,
            "tenant_id": TENANT,
            "client_secret": self._secret,
            "login_url": self.url,
            "openid_url": f"{self.url}/openidconfiguration",
            "service_hosts": ["127.0.0.1"],
        }
        self.config = "[teams]\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in self.settings.items())
        self.bot = None
        """An HTTP client whose base URL is the bot's."""
        self.users, self.conversations, self.messages, self.uploads = {}, {}, {}, {}
        self.calls, self.refused, self.faults, self.reactions = [], [], [], []
        self.not_installed = set()
        self.targeted = []
        """Messages that one member sees in a conversation."""
        self.certificates = []
        self.user = self.add_user("Ana Lima", "ana@example.com")
        self.channel = self.add_channel()

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        if self.bot:
            self.bot.close()
        self._server.shutdown()
        self._server.server_close()

    def connect(self, url):
        self.bot = httpx.Client(base_url=url, timeout=60, trust_env=False)

    def add_user(self, name, email="", *, guest=False, outsider=False):
        user = str(uuid.uuid4())
        self.users[user] = {"id": f"29:{user[:8]}", "aadObjectId": user, "name": name, "email": email}
        self.users[user] |= {"tenantId": OTHER_TENANT if outsider else TENANT, "userRole": "guest" if guest else "user"}
        return user

    def add_channel(self, *, shared=False, key="", name=None):
        key = key or f"19:{secrets.token_hex(8)}@thread.tacv2"
        self.conversations[key] = Conversation("channel", shared=shared)
        self.conversations[key].name = name
        return key

    def add_group_chat(self, *members):
        key = f"19:{secrets.token_hex(8)}@thread.v2"
        self.conversations[key] = Conversation("groupChat", list(members))
        return key

    def direct(self, user=""):
        user = user or self.user
        self.conversations.setdefault(f"a:{user}", Conversation("personal", [user]))
        return f"a:{user}"

    def fail(self, route, status=0, code="", **more):
        self.faults.append(Fault(route, status, code, **more))

    def posts(self, conversation):
        """The bot's messages, as they are now."""
        with self._lock:
            return [message for message in self.messages.values() if message["conversation"]["id"] == conversation]

    def activity(self, kind, to="", user="", **fields):
        """In a channel, an activity that is in no thread starts one."""
        to, sender, number = to or self.channel, self.users[user or self.user], str(next(self._ids))
        where = self.conversations[to.partition(";")[0]]
        data = {"tenant": {"id": TENANT}}
        if where.kind == "channel":
            data["channel"] = {"id": to.partition(";")[0]} | ({"type": "shared"} if where.shared else {})
            data["team"] = {"id": TEAM}
            to = to if ";" in to else f"{to};messageid={number}"
        return {
            "type": kind,
            "id": number,
            "channelId": "msteams",
            "serviceUrl": self.service_url,
            "recipient": BOT,
            "from": {name: sender[name] for name in ("id", "name", "aadObjectId")},
            "conversation": {"id": to, "conversationType": where.kind, "tenantId": TENANT},
            "channelData": data,
            "localTimezone": "Europe/Lisbon",
            **fields,
        }

    def message(self, text, to="", user="", mention=False, others=()):
        named = [BOT] * mention + [self.users[other] for other in others]
        entities = [
            {"type": "mention", "mentioned": {"id": one["id"], "name": one["name"]}, "text": f"<at>{one['name']}</at>"}
            for one in named
        ]
        text = " ".join([*(entity["text"] for entity in entities), text])
        return self.activity("message", to, user, text=text, textFormat="plain", entities=entities)

    def token_for(self, activity, key="teams", **claims):
        standard = {"iss": "https://api.botframework.com", "aud": CLIENT_ID, "serviceurl": activity["serviceUrl"]}
        standard["exp"] = int(time.time()) + 600
        return jwt.encode(standard | claims, signing_key(key), "RS256", headers={"kid": "one"})

    def deliver(self, activity, token=None):
        headers = {"Authorization": f"Bearer {token or self.token_for(activity)}"}
        return self.bot.post("/api/messages", json=activity, headers=headers)

    def say(self, text, to="", user="", **how):
        activity = self.message(text, to, user, **how)
        self.deliver(activity).raise_for_status()
        return activity

    def delete(self, said):
        data = said["channelData"] | {"eventType": "softDeleteMessage"}
        self.deliver(said | {"type": "messageDelete", "channelData": data}).raise_for_status()

    def press(self, message, label, user="", text=""):
        action, typed = buttons_of(message)[label], {}
        if action["type"] == "Action.ShowCard":
            typed = {box["id"]: text for box in action["card"]["body"] if box["type"] == "Input.Text"}
            [action] = action["card"]["actions"]
        value = {"action": {"type": action["type"], "data": action["data"] | typed}, "trigger": "manual"}
        return self._invoke(message, user, "adaptiveCard/action", value)

    def accept(self, message, user="", url=None):
        """Accept a file. It then arrives in `uploads`, by name."""
        [card] = (attachment for attachment in message["attachments"] if attachment["contentType"] == CONSENT)
        name = card["name"]
        target = {"name": name, "uniqueId": str(uuid.uuid4()), "fileType": "csv", "contentUrl": f"{self.url}/{name}"}
        target["uploadUrl"] = url or f"{self.url}/upload/{card['content']['sizeInBytes']}/{name}"
        value = {"type": "fileUpload", "action": "accept", "context": card["content"]["acceptContext"]}
        return self._invoke(message, user, "fileConsent/invoke", value | {"uploadInfo": target})

    def _invoke(self, message, user, name, value):
        to = message["conversation"]["id"]
        return self.deliver(self.activity("invoke", to, user, name=name, value=value, replyToId=message["id"]))

    def serve(self, method, target, headers, body):
        """The status, JSON and headers of the reply, or None to drop the connection."""
        parts = urlsplit(target)
        matches = ((re.fullmatch(pattern, f"{method} {unquote(parts.path)}"), route) for pattern, route in _ROUTES)
        found, route = next((match for match in matches if match[0]), (None, None))
        if not found:
            return 404, {}, {}
        if "isTargetedActivity=true" in parts.query:
            route += "_to_one"
        with self._lock:
            self.calls.append(route)
            fault = next((one for one in self.faults if one.route == route and one.times > 0), None)
            try:
                if parts.path.startswith("/teams/") and headers.get("Authorization") != f"Bearer {self._token}":
                    raise Refusal(401, "BotNotRegistered")
                if not fault or fault.after:
                    request = {"body": body, "headers": headers, "query": dict(parse_qsl(parts.query))}
                    reply = getattr(self, f"_{route}")(request, *found.groups())
            except Refusal as refusal:
                self.refused.append(str(refusal))
                error = refusal.code if route == "sign_in" else {"code": refusal.code, "message": str(refusal)}
                return refusal.status, {"error": error}, {}
            if fault:
                fault.times -= 1
                return (fault.status, {"error": {"code": fault.code}}, fault.headers) if fault.status else None
            return 200, reply, {}

    def _keys(self, request):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(signing_key("teams").public_key(), as_dict=True)
        return {"keys": [key | {"kid": "one", "use": "sig", "alg": "RS256"}]}

    def _sign_in(self, request, tenant):
        form = dict(parse_qsl(request["body"].decode()))
        wanted = {"grant_type": "client_credentials", "scope": "https://api.botframework.com/.default"}
        if "client_assertion" in form:
            self._check_assertion(form.pop("client_assertion"))
            wanted["client_assertion_type"] = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
        else:
            wanted["client_secret"] = self._secret
        if (tenant, form) != (TENANT, wanted | {"client_id": CLIENT_ID}):
            raise Refusal(401, "invalid_client")
        return {"token_type": "Bearer", "expires_in": 3599, "access_token": self._token}

    def _check_assertion(self, assertion):
        known = {jwt.utils.base64url_encode(one.fingerprint(SHA256())).decode(): one for one in self.certificates}
        try:
            key = known[jwt.get_unverified_header(assertion)["x5t#S256"]].public_key()
            claims = {"audience": f"{self.url}/{TENANT}/oauth2/v2.0/token", "issuer": CLIENT_ID, "subject": CLIENT_ID}
            jwt.decode(assertion, key, ["PS256"], options={"require": ["jti", "exp", "nbf"]}, **claims)
        except (KeyError, jwt.PyJWTError):
            raise Refusal(401, "invalid_client") from None

    def _conversation(self, key):
        if (found := self.conversations.get(key.partition(";")[0])) is None:
            raise Refusal(404, "ConversationNotFound")
        return found

    def _send(self, request, to, number=None):
        activity, number = json.loads(request["body"]), number or str(next(self._ids))
        check(activity, self._conversation(to).kind == "personal")
        sent = activity | {"id": number, "conversation": {"id": to}}
        for entity in activity.get("entities", ()):
            self._member(request, to, entity["mentioned"]["id"])
            if entity["text"] not in activity.get("text", ""):
                raise Refusal(400, "BadArgument", "a mention is not in the text")
        if "isTargetedActivity" in request["query"]:
            self._member(request, to, activity["recipient"]["id"])
            self.targeted.append(sent)
        else:
            self.messages[number] = sent
        return {"id": number}

    _send_to_one = _send

    def _delete(self, request, to, number):
        if not self.messages.pop(number, None):
            raise Refusal(404, "ActivityNotFoundInConversation")
        return {}

    def _update(self, request, to, number):
        if number not in (message["id"] for message in self.posts(to)):
            raise Refusal(404, "ActivityNotFoundInConversation")
        return self._send(request, to, number)

    def _react(self, request, to, number, reaction):
        self._conversation(to)
        self.reactions.append(number)
        return {}

    def _roster(self, key):
        members = self._conversation(key).members
        return [self.users[user] for user in (self.users if members is None else members)]

    def _member(self, request, key, user):
        for member in self._roster(key):
            if user in (member["id"], member["aadObjectId"]):
                return member
        raise Refusal(404, "MemberNotFoundInConversation")

    def _members(self, request, key):
        """One to a page, so that a reader who stops early is found out."""
        roster, at = self._roster(key), int(request["query"].get("continuationToken", 0))
        return {"members": roster[at : at + 1]} | ({"continuationToken": str(at + 1)} if roster[at + 1 :] else {})

    def _channels(self, request, team):
        found = [(key, one) for key, one in self.conversations.items() if one.kind == "channel" and team == TEAM]
        return {
            "conversations": [
                {"id": key, "name": one.name} | ({"type": "shared"} if one.shared else {}) for key, one in found
            ]
        }

    def _open(self, request):
        wanted = json.loads(request["body"])
        users = [user for user, member in self.users.items() if [{"id": member["id"]}] == wanted["members"]]
        if not users or wanted["channelData"]["tenant"]["id"] != TENANT:
            raise Refusal(400, "BadArgument")
        if users[0] in self.not_installed:
            raise Refusal(403, "ForbiddenOperationException")
        return {"id": self.direct(users[0])}

    def _upload(self, request, size, name):
        whole = f"bytes 0-{int(size) - 1}/{size}"
        if request["headers"].get("Content-Range") != whole or len(request["body"]) != int(size):
            raise Refusal(416, "InvalidRange")
        if "Authorization" in request["headers"]:
            raise Refusal(401, "Unauthenticated", "an upload address takes no token")
        self.uploads[name] = request["body"]
        return {}


_TALK = "/teams/v3/conversations"
_ROUTES = [
    ("GET /keys", "keys"),
    ("POST /([^/]+)/oauth2/v2.0/token", "sign_in"),
    (f"POST {_TALK}", "open"),
    (f"POST {_TALK}/([^/]+)/activities", "send"),
    (f"PUT {_TALK}/([^/]+)/activities/([^/]+)", "update"),
    (f"DELETE {_TALK}/([^/]+)/activities/([^/]+)", "delete"),
    (f"PUT {_TALK}/([^/]+)/activities/([^/]+)/reactions/(\\w+)", "react"),
    (f"GET {_TALK}/([^/]+)/members/([^/]+)", "member"),
    (f"GET {_TALK}/([^/]+)/pagedMembers", "members"),
    ("GET /teams/v3/teams/([^/]+)/conversations", "channels"),
    (r"PUT /upload/(\d+)/(.+)", "upload"),
]


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if reply := self.server.teams.serve(self.command, self.path, self.headers, body):
            status, content, headers = reply
            content = json.dumps(content).encode()
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_DELETE = do_PUT = do_POST

    def log_message(self, *arguments):
        pass
