"""Describes what programs rely on. It runs against a release to make the fixtures, and against today's code in tests.

Each description maps a name to what is promised about it.
"""

import ast
import json
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import click
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr

import bot
from bot.cli.main import askrow
from bot.settings.loading import load_settings
from bot.settings.settings import Settings
from bot.settings.variables import setting_variables
from tests.promises.installation import QUERIES
from tests.support.scripted_model import answer

JSON_COMMANDS = {
    "ask": ["ask", "Which department is Scyara in?", "--json"],
    "ask a saved query": ["ask", "How many people work in Shiping?", "--json"],
    "sql": ["sql", "SELECT city, desks FROM offices", "--json"],
    "names": ["names", "Scyara", "--json"],
    "search documents": ["search", "handbook", "vacation", "--json"],
    "search a catalogue": ["search", "products", "backpack", "--where", "price<100", "--json"],
    "index": ["index", "--json"],
    "eval": ["eval", "{folder}/questions.jsonl", "--json"],
    "failed": ["failed", "--json"],
    "usage": ["usage", "--days", "36500", "--json"],
    "audit": ["audit", "--json"],
    "lessons": ["lessons", "--eval"],
}
_LOGGING = ("info", "warning", "error", "exception", "log")
ROUTES = ["GET /healthz", "GET /readyz", "GET /metrics", "POST /slack/events", "POST /api/messages"]


def commands(command=askrow, path="askrow"):
    context, found, position = click.Context(command), {path: {}}, 0
    for parameter in command.params:
        about = parameter.to_info_dict()
        position += isinstance(parameter, click.Argument)
        kept = {name: about.get(name) for name in ("required", "multiple", "is_flag", "nargs", "default")}
        kept |= {"type": about["type"]["param_type"], **{end: about["type"].get(end) for end in ("min", "max")}}
        for name in parameter.opts if isinstance(parameter, click.Option) else [f"argument {position}"]:
            found[f"{path} {name}"] = json.loads(json.dumps(kept, default=str))
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        found |= commands(command.get_command(context, name), f"{path} {name}")
    return found


def settings():
    """By dotted key. `*` stands for a name that the operator chooses, and `[]` for a list's items."""
    schema, found = Settings.model_json_schema(), {}

    def visit(node, key, required=False):
        about = found.setdefault(key, {"required": required, "type": []})
        about |= {name: node[name] for name in ("default", "enum", "minimum", "maximum") if name in node}
        about["type"] += [node["type"]] if "type" in node else []
        for other in [schema["$defs"][node["$ref"].rpartition("/")[2]]] if "$ref" in node else node.get("anyOf", ()):
            visit(other, key)
        for name, inner in node.get("properties", {}).items():
            visit(inner, f"{key}.{name}".lstrip("."), name in node.get("required", ()))
        for keyword, suffix in (("additionalProperties", ".*"), ("items", "[]")):
            if isinstance(node.get(keyword), dict):
                visit(node[keyword], key + suffix)

    visit(schema, "")
    return found


def variables():
    return {name: ".".join(place) for name, place in setting_variables().items()}


def settings_read_from(file):
    def plain(value):
        return value.get_secret_value() if isinstance(value, SecretStr) else value.relative_to(file.parent).as_posix()

    return dict(_leaves(json.loads(json.dumps(load_settings(file).model_dump(), default=plain))))


def log_events():
    """Every named event in the source, with its fields. Most need a fault to happen."""
    found, root = {}, Path(bot.__file__).parents[1]
    for file in (file for package in ("agent", "workers", "bot") for file in (root / package).rglob("*.py")):
        for call in ast.walk(ast.parse(file.read_bytes())):
            match call:
                case ast.Call(func=ast.Attribute(value=ast.Name(id="log"), attr=method)) if method in _LOGGING:
                    event = next((one.value for one in call.args if isinstance(one, ast.Constant)), None)
                    extras = [one.value for one in call.keywords if isinstance(one.value, ast.Dict)]
                    if str(event).isidentifier() and event:
                        found.setdefault(event, set()).update(key.value for one in extras for key in one.keys if key)
    return {event: sorted(fields) for event, fields in found.items()}


def logged(stack):
    """The fields of the lines that any run writes."""
    lines = [line for line in stack.logs() if line["event"] in ("worker_ready", "queued", "forwarded", "finished")]
    return _fields({line["event"]: line} for line in lines)


def json_fields(stack, command):
    if command == "ask":
        stack.model.say(answer(QUERIES["Which department is Scyara in?"], "It is {n}.", measures="By last name."))
    printed = stack.run(*(word.format(folder=stack.folder) for word in JSON_COMMANDS[command]))
    return _fields(map(json.loads, printed.splitlines()))


def routes(stack):
    """The status of a request with no credentials."""

    def status(method, path):
        request = Request(f"http://127.0.0.1:{stack.port}{path}", b"{}" if method == "POST" else None, method=method)
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=30) as response:
                return response.status
        except HTTPError as error:
            return error.code

    return {route: status(*route.split()) for route in ROUTES}


def metrics(stack):
    families = text_string_to_metric_families(stack.get("/metrics"))
    return {one.name: [family.type, *sorted(one.labels)] for family in families for one in family.samples}


def _leaves(value, key=""):
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(inner, f"{key}.{name}".lstrip("."))
    else:
        yield key, value


def _fields(objects):
    """The JSON types that are found at each path."""
    found = {}

    def visit(value, path):
        kind = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
        found.setdefault(path, set()).add(kind.get(type(value), "number"))
        for name, inner in value.items() if isinstance(value, dict) else ():
            visit(inner, f"{path}.{name}")
        for inner in value if isinstance(value, list) else ():
            visit(inner, f"{path}[]")

    for each in objects:
        visit(each, "$")
    return {path: sorted(kinds) for path, kinds in found.items()}
