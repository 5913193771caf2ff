import json

import click
import pytest
from click.testing import CliRunner

from bot.cli.inputs import with_inputs, with_no
from bot.cli.options import with_asker, with_settings


@click.command()
@with_inputs("text", with_no("things"))
@with_settings
@with_asker
def probe(texts, settings, asker):
    click.echo(json.dumps([list(texts), list(settings.databases), asker.id, asker.email]))


def run(*arguments, **options):
    return json.loads(CliRunner().invoke(probe, arguments, catch_exceptions=False, **options).stdout)


def test_options_become_settings_and_an_asker():
    assert run("a\nb", "--database", "Sales 2026.db", "--as", "U1") == [["a\nb"], ["sales_2026"], "U1", ""]
    assert run("a", "--as", "ana@example.com")[3] == "ana@example.com"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_argument_that_the_locale_cannot_read(encoding):
    assert run("Zoë".encode(encoding).decode("ascii", "surrogateescape"))[0] == ["Zoë"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_standard_input_gives_one_text_a_line(encoding):
    assert run("-", input="Zoë\r\n\r\nSão Paulo\r\n".encode(encoding))[0] == ["Zoë", "", "São Paulo"]
