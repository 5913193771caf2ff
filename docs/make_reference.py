"""Writes reference.md from the commands and the settings themselves: python -m docs.make_reference"""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from pydantic import ByteSize, SecretStr
from pydantic.fields import FieldInfo

from bot.cli.main import askrow
from bot.settings.settings import Settings
from bot.settings.shape import Place, alternatives, every_setting, is_list, is_mapping, is_section, kinds_at
from bot.settings.variables import CONFIG, DATABASE_URL, setting_variables

PAGE = Path(__file__).with_name("reference.md")

_KINDS = {
    str: "text",
    SecretStr: "secret",
    int: "whole number",
    float: "number",
    bool: "true or false",
    Path: "path",
    ByteSize: "size",
}
_OPENING = """\
# Reference

This page lists every command and setting. [Settings](settings.md) says where settings are read from, and the
[contents](README.md) lead to guides with examples. `python -m docs.make_reference` writes the page from the code.

## Commands

`ask`, `sql`, `names` and `search` exit with 0 if every input got a result or a question back, and otherwise with 1.
With `--json` they print one object for each input, even if the settings or the database are at fault. An object with
no result has a `status` of `refused` or `failed`, and the reason in `text`. A mistake in the command line itself
prints only the usage, and exits with 2. [Questions](questions.md#output-for-programs) lists an answer's fields.
"""
_SETTINGS = f"""\
## Settings

`{CONFIG}` names the file, and `{DATABASE_URL}` gives the `url` of a single database. `NAME` is a name of your choice.
"""


def reference() -> str:
    root = click.Context(askrow, info_name="askrow")
    return "\n".join([_OPENING, *_subcommands(askrow, root), _SETTINGS, *_settings()])


def _subcommands(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        if command is None or command.hidden:
            continue
        context = click.Context(command, parent, name)
        yield f"### {context.command_path}\n"
        yield f"```text\n{' '.join([context.command_path, *command.collect_usage_pieces(context)])}\n```\n"
        yield inspect.cleandoc(command.help or "").replace("\b\n", "") + "\n"
        records = [option.get_help_record(context) for option in command.params if isinstance(option, click.Option)]
        yield from _table(["Option", "Meaning"], [[f"`{flag}`", text] for flag, text in filter(None, records)])
        if isinstance(command, click.Group):
            yield from _subcommands(command, context)


def _settings() -> Iterator[str]:
    variables: dict[tuple[str, ...], list[str]] = {}
    for name, place in setting_variables().items():
        variables.setdefault(place, []).append(f"`{name}`")
    tables: dict[Place, list[tuple[Place, FieldInfo]]] = {(): []}
    for place, field in every_setting(Settings):
        tables.setdefault(place[:-1], []).append((place, field))
    for table, settings in tables.items():
        yield f"### [{'.'.join(table)}]\n" if table else "### Top level\n"
        yield f"{_description(table)}\n" if table else "These go above the first table.\n"
        rows = [
            [
                f"`{place[-1]}`",
                _kind(field.annotation),
                _default(field),
                field.description or "",
                " or ".join(variables.get(place, [])),
            ]
            for place, field in settings
        ]
        width = 5 if any(row[-1] for row in rows) else 4
        yield from _table(["Key", "Type", "Default", "Meaning", "Variable"][:width], [row[:width] for row in rows])


def _description(table: Place) -> str:
    """The table's own, or else that of the nearest table around it that has one."""
    fields = [kind.model_fields[str(table[-1])] for kind in kinds_at(Settings, table[:-1]) if is_section(kind)]
    return next((field.description for field in fields if field.description), "") or _description(table[:-1])


def _kind(annotation: Any) -> str:
    def named(kind: Any) -> str:
        if get_origin(kind) is Literal:
            return ", ".join(f"`{choice}`" for choice in get_args(kind))
        if is_list(kind):
            return f"list of {_kind(get_args(kind)[0])}"
        return "table" if is_mapping(kind) else _KINDS.get(kind, "table")

    return " or ".join(map(named, alternatives(annotation)))


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.default.get_secret_value() if isinstance(field.default, SecretStr) else field.default
    return "" if field.default_factory or value in (None, "", (), {}) else f"`{json.dumps(value, default=str)}`"


def _table(headings: list[str], rows: list[list[str]]) -> Iterator[str]:
    if rows:
        for row in (headings, ["---"] * len(headings), *rows):
            yield "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) + " |"
        yield ""


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
