"""A program that was written against the release keeps working. Things may be added, and limits may widen."""

import pytest

from tests.promises import surface
from tests.promises.installation import RELEASED, released

PROMISED = released("surface.json")
# A limit that has widened, as the upgrade's steps in docs/operations.md say.
PROMISED["settings"]["workers.concurrency"]["default"] = 32


def keeps(aspect, was, now):
    match aspect:
        case "type" | "enum" if isinstance(was, list):
            return now is None or set(was) <= set(now)
        case "min" | "minimum":
            return now is None or (was is not None and now <= was)
        case "max" | "maximum":
            return now is None or (was is not None and now >= was)
        case "required":
            return was or not now
    return now == was


@pytest.mark.parametrize(("kind", "separator"), [("commands", " "), ("settings", ".")])
def test_flags_and_settings_keep_their_types_and_defaults(kind, separator):
    promised, today = PROMISED[kind], getattr(surface, kind)()
    assert promised.keys() - today.keys() == set()
    changed = [
        (name, aspect, was.get(aspect), today[name].get(aspect))
        for name, was in promised.items()
        for aspect in was.keys() | today[name].keys()
        if not keeps(aspect, was.get(aspect), today[name].get(aspect))
    ]
    assert changed == []
    required = {name for name in today.keys() - promised.keys() if today[name].get("required")}
    assert [name for name in required if name.replace(" argument", "").rpartition(separator)[0] in promised] == []


def test_variables_name_the_same_settings():
    assert PROMISED["variables"].items() - surface.variables().items() == set()


def test_a_file_with_every_setting_means_the_same(monkeypatch):
    monkeypatch.delenv("ASKROW_HOME")
    promised, today = released("settings-as-read.json"), surface.settings_read_from(RELEASED / "askrow.toml")
    assert {key: today.get(key) for key in promised} == promised


def test_log_events_keep_their_names_and_fields():
    today = surface.log_events()
    assert PROMISED["log_events"].keys() - today.keys() == set()
    assert [event for event, fields in PROMISED["log_events"].items() if set(fields) - set(today[event])] == []
