"""`askrow forget`."""

import click

from bot.cli.options import with_settings
from bot.cli.terminal import err, print_table
from bot.settings.settings import Settings
from workers.queue.inbox import Inbox
from workers.redis.connection import connect, reaching_redis
from workers.store.stores import Stores


@click.command("forget")
@click.argument("user")
@with_settings
def command(settings: Settings, user: str) -> None:
    """Erase the questions, answers and audit entries of USER, a user id or an e-mail address. It cannot be undone."""
    if not user.strip():
        raise click.BadParameter("It is empty. Give a user id or an e-mail address.", param_hint="USER")
    with reaching_redis(), connect(settings.redis) as client:
        erased = Stores(client, settings.workers, settings.audit).forget(user.strip(), Inbox(client, settings.workers))
    if any(erased.values()):
        rows = [(kind.capitalize(), f"{count:,}") for kind, count in erased.items()]
        print_table(["Erased", "Count"], rows, right=[False, True])
    else:
        err.print("Nothing is stored about this person. `askrow audit --json` shows people's ids and addresses.")
