"""`askrow bot`."""

import gc
import logging

import click

from bot import logs
from bot.cli.options import with_settings
from bot.platforms import receivers
from bot.server import application, listen, serve
from bot.settings.settings import Settings
from workers.intake import Intake
from workers.traces import exporting

logger = logging.getLogger(__name__)


@click.command("bot")
@click.option("--port", type=click.IntRange(0, 65535), default=3000, show_default=True, help="The port to listen on.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on; 0.0.0.0 is all.")
@with_settings
def command(settings: Settings, port: int, host: str) -> None:
    """Receive questions from Slack, Teams and programs, and queue them for `askrow worker`."""
    logs.configure()
    with listen(host, port) as listener, exporting(settings.traces):
        intake = Intake(settings.redis, settings.workers)
        app = application(intake, receivers(settings, intake))
        intake.require_own_keys()
        # A full collection over everything imported would stall an acknowledgement for tens of milliseconds.
        gc.freeze()
        logger.info("listening", extra={"host": host, "port": listener.getsockname()[1]})
        serve(app, listener)
