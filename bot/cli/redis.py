"""`askrow redis`."""

from contextlib import closing

import click
from pydantic import SecretStr, ValidationError

from bot.cli.options import with_settings
from bot.settings.settings import Settings
from workers.redis.connection import reaching_redis
from workers.redis.installation import choose
from workers.redis.migration import Migration
from workers.settings import RedisSettings


@click.group("redis")
def command() -> None:
    """Move the installation to clustered keys or to another Redis."""


@command.command("migrate")
@click.option(
    "--from",
    "url",
    metavar="URL",
    envvar="OLD_REDIS_URL",
    help="The Redis that it is on now. Default: OLD_REDIS_URL, or else the one in settings.",
)
@click.option("--from-hash-tag", "hash_tag", default="", metavar="TAG", help="Its hash tag now. Default: none.")
@click.option("--delete", is_flag=True, help="Delete the old keys once they are copied, now or by an earlier run.")
@with_settings
def migrate(settings: Settings, url: str | None, hash_tag: str, delete: bool) -> None:
    """Copy the installation to the `redis.url` and `redis.hash_tag` that settings name.

    Stop all bots and workers first. After an interruption, run it again.
    """
    try:
        source = RedisSettings(url=SecretStr(url) if url else settings.redis.url, hash_tag=hash_tag)
    except ValidationError:
        raise click.BadParameter(
            "Use letters, digits, - and _, with no braces.", param_hint="--from-hash-tag"
        ) from None
    with reaching_redis(), closing(Migration(source, settings.redis)) as migration:
        copied = migration.copy()
        click.echo("It has been migrated already." if copied is None else f"Keys copied and checked: {copied:,}.")
        if delete:
            click.echo(f"Old keys deleted: {migration.delete_source():,}.")
        else:
            click.echo("Start the bots and workers. When all is well, run this again with --delete.")


@command.command("use")
@with_settings
def use(settings: Settings) -> None:
    """Accept the keys that settings name: to start a second installation, or to go back after a migration."""
    with reaching_redis():
        choose(settings.redis)
    click.echo(f"Askrow will use {settings.redis.key_prefix}* as it is.")
