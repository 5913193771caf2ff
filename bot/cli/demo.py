"""`askrow demo`."""

import os
import signal
import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import click

from agent.core.errors import AskrowError, SetupError
from agent.core.progress import Progress
from bot.cli.options import local_time_zone, with_settings
from bot.cli.terminal import err, inert, out, progress
from bot.demo.demo import KEYS, Demo
from bot.demo.local.ports import LOOPBACK
from bot.demo.page import serving
from bot.demo.sample import write_copy
from bot.demo.slack.server import FakeSlack
from bot.demo.stage import Stage
from bot.settings.settings import Settings
from bot.slack.manifest import AGENT_SCOPE, BOT_SCOPES

_USUAL_PORT = 8642
# A laptop that is busy with a model can miss Slack's three seconds.
_ACK_SECONDS = 15


@click.command("demo")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help=f"The chat page's port. Default: {_USUAL_PORT}, or any if that is taken.",
)
@click.option("--no-browser", is_flag=True, help="Print the page's address, and do not open it.")
@click.option(
    "--sample-to",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Only write the sample company and its askrow.toml into this folder, for the other commands.",
)
@with_settings
def command(settings: Settings, port: int | None, no_browser: bool, sample_to: Path | None) -> None:
    """Run everything on this machine, with a chat page. Needs no Slack workspace and no key.

    With no database in the flags or settings, it makes a sample company. Ctrl-C stops it all.
    """
    if sample_to:
        _write_sample(sample_to.expanduser())
        return
    if os.name != "posix":
        raise SetupError("The demo needs Redis and Celery, which do not run on Windows. Run it inside WSL.")
    _stop_on_signals()
    with _listen(port) as listener, FakeSlack(scopes=(*BOT_SCOPES, AGENT_SCOPE), ack_seconds=_ACK_SECONDS) as slack:
        port = listener.getsockname()[1]
        url = f"http://{LOOPBACK}:{port}"
        stage = Stage(slack, settings.members)
        for user in slack.workspace.users.values():
            user.time_zone = local_time_zone()
        demo = Demo(settings, stage, port)
        with suppress(KeyboardInterrupt), serving(stage, listener), demo:
            out.print(f"Chat page: {url}")
            if not no_browser:
                threading.Thread(target=_open, args=(url,), daemon=True).start()
            try:
                with progress() as bar:
                    demo.start(bar if err.is_terminal else _line_by_line())
                out.print(f"For programs: {demo.api_url}/v1/ask and /mcp, with the key {' or '.join(KEYS)}.")
                out.print(f"Ready. Ask a question at {url}, and press Ctrl-C to stop.")
                if demo.local:
                    with progress() as bar:
                        demo.start_local_model(bar if err.is_terminal else _line_by_line())
                    out.print("The local model is ready too.")
                demo.watch()
            except AskrowError as error:
                stage.show(error=str(error))
                raise
        demo.remove_logs()
    err.print("Stopped.")


def _write_sample(folder: Path) -> None:
    for path in write_copy(folder):
        err.print(inert(f"{path} was there already, and is left as it is."))
    out.print(inert(f"The sample company is in {folder}. In that folder, try: askrow metrics"))


def _stop_on_signals() -> None:
    signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def stop(*_: object) -> None:
        # A second Ctrl-C must not cut the stopping short.
        for number in signals:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in signals:
        # Under nohup, a closed terminal is meant to be survived.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise SetupError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Try another --port."
        ) from None


def _open(url: str) -> None:
    """A text browser would take over the terminal, so a machine with no screen gets none."""
    if os.uname().sysname == "Darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        webbrowser.open(url)


def _line_by_line() -> Progress:
    said: set[str] = set()

    def report(task: str, done: int, total: int) -> None:
        if task not in said:
            said.add(task)
            err.print(f"{task}…")

    return report
