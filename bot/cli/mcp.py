"""`askrow mcp`."""

import asyncio
import threading
from contextlib import closing, suppress
from importlib.util import find_spec

import click

from agent.core.errors import AskrowError, SetupError
from agent.core.question import Asker
from agent.database.rights import EVERYONE
from bot import logs
from bot.cli.options import with_asker, with_settings
from bot.cli.taught import taught_in_chat
from bot.demo.local.model import with_hosted_model
from bot.mcp import NOT_INSTALLED
from bot.settings.settings import Settings
from bot.setup.rule_store import shared_rules
from workers.callers import Caller
from workers.delivery.identity import identified
from workers.redis.connection import connect
from workers.store.audit import AuditTrail


@click.command("mcp")
@click.option("--role", metavar="NAME", default="", help="Have the rights of this role, whichever role lists the user.")
@click.option("--unmasked", is_flag=True, help="Give the client personal values, in place of placeholders.")
@with_settings
@with_asker
def command(settings: Settings, asker: Asker, role: str, unmasked: bool) -> None:
    """Serve an MCP client on standard input and output. Needs no Redis, and only its `ask` tool needs a model."""
    if not find_spec("mcp"):
        raise SetupError(NOT_INSTALLED)
    if role not in ("", EVERYONE, *settings.roles):
        raise SetupError(f"There is no role {role}. The roles are {', '.join({**settings.roles, EVERYONE: None})}.")
    asker = identified(asker.model_copy(update={"role": role}), settings.roles, None)
    from agent.service.agent import Agent
    from bot.mcp.local import Local

    logs.configure()
    has_redis = "url" in settings.redis.model_fields_set
    audit = AuditTrail(connect(settings.redis), settings.audit) if has_redis else None
    chosen = with_hosted_model(settings)
    with closing(Agent(chosen, taught=lambda: taught_in_chat(settings), rules=shared_rules(settings))) as agent:
        agent.validate()

        def index() -> None:
            with suppress(AskrowError):  # The call that needs the index says what is wrong.
                agent.names.ensure()

        threading.Thread(target=index, name="index", daemon=True).start()
        local = Local(agent, Caller(credential="stdio", asker=asker, masked=not unmasked), audit)
        with suppress(KeyboardInterrupt):
            asyncio.run(local.serve(settings))
