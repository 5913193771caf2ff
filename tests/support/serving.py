"""The bot's server in this process, with an intake that only records."""

import threading
from contextlib import contextmanager

import uvicorn

from agent.core.errors import Unavailable
from bot.server import application, listen


class RecordingIntake:
    def __init__(self):
        self.messages, self.presses, self.withdrawn = [], [], []
        self.down = False

    def _store(self, where, what):
        if self.down:
            raise Unavailable("Redis cannot be reached.")
        where.append(what)

    def hear(self, message):
        self._store(self.messages, message)

    def press(self, press):
        self._store(self.presses, press)

    def withdraw(self, place, message_id):
        self._store(self.withdrawn, (place, message_id))

    def ready(self):
        return not self.down


@contextmanager
def serving(intake, *receivers):
    """Gives the server's URL."""
    with listen("127.0.0.1", 0) as listener:
        server = uvicorn.Server(uvicorn.Config(application(intake, receivers), log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(30)
