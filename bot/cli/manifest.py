"""`askrow manifest`."""

import json
import re
from pathlib import Path

import click

from agent.core.errors import SetupError
from bot.cli.options import config_option
from bot.settings.loading import load_settings
from bot.slack.manifest import manifest
from bot.teams.package import package


def _public_address(context: click.Context, option: click.Parameter, url: str | None) -> str | None:
    if url is not None and not (re.fullmatch(r"https://[\w.:-]+(/\S*)?", url)):
        raise click.BadParameter("Give a public address that starts with https://.")
    return url


@click.group("manifest")
def command() -> None:
    """Write the app manifest for a chat platform."""


@command.command()
@click.option(
    "--url", callback=_public_address, help="The bot's public address, for signed HTTP. Default: Socket Mode."
)
@click.option("--no-agent-view", is_flag=True, help="Leave out Slack's agent view, which guests cannot use.")
@click.option("--org", is_flag=True, help="For one installation in several workspaces of an Enterprise organisation.")
def slack(url: str | None, no_agent_view: bool, org: bool) -> None:
    """Print the manifest to paste at api.slack.com/apps."""
    click.echo(json.dumps(manifest(url, agent_view=not no_agent_view, organisation=org), indent=2))


@command.command()
@click.option(
    "--url", required=True, callback=_public_address, help="The page that Teams links to for help, privacy and terms."
)
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    default="askrow-teams.zip",
    show_default=True,
    help="Where to write the package.",
)
@config_option
def teams(url: str, output: Path, config: Path | None) -> None:
    """Write the app package to upload to Teams."""
    content = package(load_settings(config).teams.client_id, url)
    try:
        output.write_bytes(content)
    except OSError as error:
        raise SetupError(f"Cannot write {output} ({error.strerror}). Give another --output.") from None
    click.echo(f"Wrote {output}. In Teams, choose Apps, Manage your apps, Upload an app.")
