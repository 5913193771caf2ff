"""`askrow manifest`."""

import json
from urllib.parse import urlsplit

import click

from bot.slack.manifest import manifest


def _public_address(context: click.Context, option: click.Parameter, url: str | None) -> str | None:
    if url is not None and not (url.startswith("https://") and urlsplit(url).hostname):
        raise click.BadParameter("Give a public address that starts with https://.")
    return url


@click.group("manifest")
def command() -> None:
    """Write the app manifest for a chat platform."""


@command.command()
@click.option(
    "--url", callback=_public_address, help="The bot's public address, for signed HTTP. Default: Socket Mode."
)
def slack(url: str | None) -> None:
    """Print the manifest to paste at api.slack.com/apps."""
    click.echo(json.dumps(manifest(url), indent=2))
