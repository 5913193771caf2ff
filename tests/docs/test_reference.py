import os
import re
import textwrap
import tomllib
from pathlib import Path

import click
import pytest

from bot.cli.main import askrow
from bot.settings.loading import load_settings
from bot.settings.settings import Settings
from bot.settings.shape import every_setting
from bot.settings.variables import CONFIG, DATABASE_URL, setting_variables
from docs.make_reference import PAGE, reference

PAGES = [PAGE.parent.parent / "README.md", *sorted(PAGE.parent.rglob("*.md"))]
BLOCKS = [
    pytest.param(textwrap.dedent(block), id=f"{page.name}-{number}")
    for page in PAGES
    for number, block in enumerate(re.findall(r"```toml\n(.*?)```", page.read_text("utf-8"), re.DOTALL), 1)
]


def test_the_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "Run: python -m docs.make_reference"


def test_every_setting_is_described():
    assert [place for place, field in every_setting(Settings) if not field.description] == []


@pytest.mark.parametrize("block", BLOCKS)
def test_every_toml_example_loads(block, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", block):
        monkeypatch.setenv(name, os.environ.get(name, "set"))
    Path("askrow.toml").write_text(block, "utf-8")
    content = tomllib.loads(block)
    if any("url" not in database for database in content.get("databases", {}).values()):
        monkeypatch.setenv(DATABASE_URL, "sqlite:///example.db")
    assert load_settings().model_fields_set >= set(content)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_toml_example_is_in_another_kind_of_block(page):
    rest = re.sub(r"```toml\n.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    assert re.findall(r"(?m)^\s*(?:\[[\w.]+\]\s*(?:#.*)?$|[a-z_]+ = [\"\[{\d].*)", rest) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_flag_in_the_docs_exists(page):
    context = click.Context(askrow)
    for words in re.findall(r"(?m)(?:^|`|\$ |uv run |& )askrow ([a-z][^`#|&\n]*)", page.read_text("utf-8")):
        command, words = askrow, re.sub(r"\".*?\"|'.*?'", "", words).split()
        while isinstance(command, click.Group) and words and words[0][0].islower():
            command = command.get_command(context, name := words.pop(0))
            assert command, name
        flags = {flag for option in command.get_params(context) for flag in option.opts}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= flags, command.name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_variable_in_the_docs_exists(page):
    named = set(re.findall(r"\bASKROW_(?!TEST_)[A-Z_]*[A-Z]\b", page.read_text("utf-8")))
    assert named - {*setting_variables(), CONFIG, DATABASE_URL} == set()
