"""The manual's examples.

A page's `console` blocks run in order, in a folder whose askrow.toml names the demo's sample company, on a fixed day.
A block that is labelled `console sample` starts from the sample's own settings, with its metrics and filters.
In the output that a block shows, `...` stands for any text, and the amount of white space does not count.
A block that is labelled with a file's name, as in `csv history.csv`, is written to that folder first, and one that is
labelled `toml askrow.toml` is added to the settings. Label a block `console not-run` if it needs a model or Redis.
A block that shows no output, starts a server or calls another program is only parsed.
"""

import os
import re
import shlex
import shutil
import tomllib
from datetime import date
from itertools import takewhile
from pathlib import Path

import click
import pytest
import tomli_w
from click.testing import CliRunner

from agent.calendar.calendar import Calendar
from agent.core.errors import AskrowError
from bot.cli.main import askrow
from bot.demo import company
from bot.demo.sample import DATABASE, write_copy
from bot.settings.loading import load_settings
from bot.settings.variables import CONFIG, DATABASE_URL, setting_variables
from tests.support.manual import PAGES, blocks, code_spans, name_of, transcript

DAY = date(2026, 9, 16)
"""The day that docs/README.md gives for the examples."""
SERVERS = {"demo", "bot", "worker", "mcp"}


def _runs(block):
    if block.language != "console" or block.label == "not-run":
        return False
    steps = [(command.split(), shown) for command, shown in transcript(block)]
    ours = all(words[0] == "askrow" and words[1] not in SERVERS for words, _ in steps)
    return ours and any(shown.strip() for _, shown in steps)


def _shows(shown, printed):
    pieces = (re.escape(" ".join(piece.split())) for piece in shown.split("..."))
    return re.fullmatch(".*?".join(pieces), " ".join(printed.split())) is not None


def _merged(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


def _run(command):
    result = CliRunner().invoke(askrow, shlex.split(command, comments=True)[1:])
    if isinstance(result.exception, AskrowError):
        return f"{result.output}Error: {result.exception}"
    if result.exception and not isinstance(result.exception, SystemExit):
        raise result.exception
    return result.output


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    write_copy(folder)
    company.create(folder / DATABASE, DAY)
    return folder


@pytest.fixture
def sample_settings(sample, model, monkeypatch):
    shutil.copytree(sample, Path.cwd(), dirs_exist_ok=True)
    monkeypatch.setenv("ASKROW_EMBEDDINGS", "none")
    monkeypatch.setattr("bot.cli.options.local_time_zone", lambda: "UTC")
    make = Calendar.__init__
    monkeypatch.setattr(Calendar, "__init__", lambda self, today, *rest, **more: make(self, DAY, *rest, **more))
    return tomllib.loads(Path("askrow.toml").read_text("utf-8"))


@pytest.mark.parametrize("page", [page for page in PAGES if any(map(_runs, blocks(page)))], ids=name_of)
def test_commands_print_what_the_page_shows(page, sample_settings, model):
    settings, wrong = {"databases": {"company": {"url": DATABASE}}}, []
    for block in blocks(page):
        if block.label == "askrow.toml":
            settings = _merged(settings, tomllib.loads(block.text))
        elif "." in block.label:
            Path(block.label).parent.mkdir(parents=True, exist_ok=True)
            Path(block.label).write_text(block.text, "utf-8")
        elif _runs(block):
            base = sample_settings if block.label == "sample" else {}
            Path("askrow.toml").write_text(tomli_w.dumps(_merged(base, settings)), "utf-8")
            for command, shown in transcript(block):
                printed = _run(command)
                if not _shows(shown, printed):
                    wrong.append(f"{name_of(page)}:{block.line} shows something else than:\n$ {command}\n{printed}")
    if wrong:
        pytest.fail("\n".join(wrong), pytrace=False)
    assert model.requests == [], "An example needs a model. Label its block `console not-run`."


@pytest.mark.parametrize(
    ("shown", "matches"),
    [("a  b\n c", True), ("a ... c", True), ("...", True), ("a b", False), ("b ...", False), ("a . c", False)],
)
def test_shown_output_must_account_for_all_that_is_printed(shown, matches):
    assert _shows(shown, "a b c\n") == matches


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(block.text, id=f"{name_of(page)}:{block.line}")
        for page in PAGES
        for block in blocks(page)
        if block.language == "toml" and block.label in ("", "askrow.toml")
    ],
)
def test_every_toml_example_loads(text, monkeypatch):
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(name, os.environ.get(name, "set"))
    Path("askrow.toml").write_text(text, "utf-8")
    content = tomllib.loads(text)
    if any("url" not in database for database in content.get("databases", {}).values()):
        monkeypatch.setenv(DATABASE_URL, "sqlite:///example.db")
    assert load_settings().model_fields_set >= set(content)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_toml_example_is_in_another_kind_of_block(page):
    rest = re.sub(r"```(?:toml|console)\b.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    assert re.findall(r"(?m)^\s*(?:\[[\w.]+\]\s*(?:#.*)?$|[a-z_]+ = [\"\[{\d].*)", rest) == []


def _command_lines(page):
    """The arguments of each `askrow` command, and whether it is given whole. A sentence may name only a part of one."""
    lines = [(span, False) for span in code_spans(page)]
    for block in blocks(page):
        if block.language == "sh":
            lines += [(line, True) for line in block.text.replace("\\\n", "").splitlines()]
        elif block.language == "console":
            lines += [(command, True) for command, _ in transcript(block)]
    for line, whole in lines:
        for start in re.finditer(r"(?:^\s*|uv run (?:--\S+ \S+ )*|[&|;] |-- |=\S+ |exec \w+ )askrow (?=[a-z])", line):
            words = shlex.shlex(line[start.end() :], posix=True, punctuation_chars=True)
            words.whitespace_split = True
            yield list(takewhile(lambda word: not re.fullmatch(r"[&|;<>()]+", word), words)), whole


def _parse(words, whole):
    """Runs no callback and opens no file."""
    command, context = askrow, click.Context(askrow, help_option_names=["-h", "--help"])
    while isinstance(command, click.Group) and words and words[0][:1].islower():
        command, words = command.get_command(context, words[0]), words[1:]
        if command is None:
            raise click.UsageError("No such command.")
    context = click.Context(command, context, **command.context_settings)
    parameters = command.get_params(context)
    flags = {flag for parameter in parameters for flag in (*parameter.opts, *parameter.secondary_opts)}
    if unknown := {word.partition("=")[0] for word in words if word.startswith("--")} - flags:
        raise click.NoSuchOption(unknown.pop())
    if not whole or "--help" in words:
        return
    given, extra, _ = command.make_parser(context).parse_args(words)
    if extra:
        raise click.UsageError(f"Unexpected arguments: {extra}")
    for parameter in parameters:
        value = given.get(parameter.name)
        if parameter.required and not isinstance(value, str | list | tuple):
            raise click.MissingParameter(param=parameter)
        if isinstance(value, str) and not value.isupper() and not isinstance(parameter.type, click.Path | click.File):
            parameter.type.convert(value, parameter, context)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_command_line_parses(page):
    wrong = []
    for words, whole in _command_lines(page):
        try:
            _parse(words, whole)
        except click.UsageError as error:
            wrong.append(f"askrow {shlex.join(words)}: {error.format_message()}")
    assert wrong == []


@pytest.mark.parametrize("line", ["nothing", "sql", "why revenue", "ask a b", "ask a --jsn", "metrics --limit many"])
def test_a_wrong_command_line_is_noticed(line):
    with pytest.raises(click.UsageError):
        _parse(line.split(), whole=True)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_variable_exists(page):
    named = set(re.findall(r"\bASKROW_(?!TEST_)[A-Z_]*[A-Z]\b", page.read_text("utf-8")))
    assert named - {*setting_variables(), CONFIG, DATABASE_URL} == set()
