"""Redis as readable JSON, and back."""

import json
from fnmatch import fnmatchcase
from functools import cache

from jsonschema import Draft202012Validator

from tests.promises.installation import released

RECORDS = {
    "askrow:answer:*": {"*": "answer"},
    "askrow:audit": {"*": "audit entry"},
    "askrow:failed": {"*": "failure"},
    "askrow:job:*": {"job": "job", "turn": "turn", "asker": "asker", "place": "place"},
    "askrow:lessons": {"*": "lessons"},
    "askrow:lookup:1:Person:*": {"*": "person"},
    "askrow:lookup:1:Room:*": {"*": "room"},
    "askrow:proposal:*": {"schedule": "schedule"},
    "askrow:router:*": {"*": "router counts"},
    "askrow:schedules": {"*": "schedule"},
    "askrow:thread:*": {"*": "thread turn"},
}
"""By released key and field, the schema of the record that is there."""


def dump(client):
    read = {
        "string": client.get,
        "hash": client.hgetall,
        "list": lambda key: client.lrange(key, 0, -1),
        "set": lambda key: sorted(client.smembers(key)),
        "zset": lambda key: dict(client.zrange(key, 0, -1, withscores=True)),
    }
    keys = {}
    for key in sorted(client.keys()):
        if (kind := client.type(key)) in read and (value := read[kind](key)):
            keys[key] = {"type": kind, "ttl_ms": max(client.pttl(key), 0), "value": value}
    return {"time": client.time()[0], "keys": keys}


def restore(client, snapshot):
    """Deadlines move as if the snapshot were a minute old, so its leases have run out. Records stay as they are."""
    passed = client.time()[0] - snapshot["time"] - 60
    for key, stored in snapshot["keys"].items():
        match stored["type"], stored["value"]:
            case "string", value:
                client.set(key, value)
            case "hash", fields:
                moved = {name: float(fields[name]) + passed for name in ("arrived", "at") if name in fields}
                client.hset(key, mapping=fields | moved)
            case "list", items:
                client.rpush(key, *items)
            case "set", members:
                client.sadd(key, *members)
            case "zset", scores:
                client.zadd(key, {name: score + passed * (key != "askrow:audit") for name, score in scores.items()})
        if stored["ttl_ms"]:
            client.pexpire(key, stored["ttl_ms"])


def records(snapshot):
    """The JSON under released keys, as pairs of a schema's name and a record."""
    for key, stored in snapshot["keys"].items():
        schemas = next((schemas for pattern, schemas in RECORDS.items() if fnmatchcase(key, pattern)), {})
        kind, value = stored["type"], stored["value"]
        fields = value.items() if kind == "hash" else [("", one) for one in ([value] if kind == "string" else value)]
        for field, record in fields:
            if schema := schemas.get(field) or schemas.get("*"):
                yield schema, record


def unreadable_by_release(found):
    """Why a worker of the release, still running during an upgrade, would reject any of these records."""
    return [fault for name, record in found for fault in _faults(name, record)]


@cache
def _faults(name, record):
    """Tests that share a Redis each check all that is in it."""
    errors = _validators()[name].iter_errors(json.loads(record))
    return [f"{name} at {error.json_path}: {error.message}" for error in errors]


@cache
def _validators():
    return {name: Draft202012Validator(schema) for name, schema in released("record-schemas.json").items()}
