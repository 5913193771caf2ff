"""Socket Mode: the app connects to us, and acknowledges each envelope by echoing its id."""

import json
import logging
import random
import threading
import uuid
from contextlib import suppress
from queue import Empty, SimpleQueue

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import ServerConnection, serve

from bot.demo.local.ports import LOOPBACK
from bot.demo.slack.workspace import APP, Json

# Tests kill apps in mid-connection, which the library would report with a traceback.
_QUIET = logging.Logger("sockets", logging.CRITICAL)


class Sockets:
    def __init__(self) -> None:
        self.open: list[ServerConnection] = []
        self._acknowledgements: dict[str, SimpleQueue[Json]] = {}
        self._path = f"/link/{uuid.uuid4().hex}?app_id={APP}"
        self._server = serve(self._listen, LOOPBACK, 0, compression=None, close_timeout=1, logger=_QUIET)
        self.url = f"ws://{LOOPBACK}:{self._server.socket.getsockname()[1]}{self._path}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self) -> None:
        for connection in list(self.open):
            connection.close()
        self._server.shutdown()

    def recycle(self) -> None:
        """Ask the app to reconnect, as Slack does every few hours."""
        for connection in list(self.open):
            with suppress(ConnectionClosed):
                connection.send(json.dumps({"type": "disconnect", "reason": "refresh_requested"}))

    def send(self, envelope: Json, seconds: float) -> Json:
        """Send to any one socket, and return the acknowledgement's payload."""
        key = str(uuid.uuid4())
        acknowledgement = self._acknowledgements[key] = SimpleQueue()
        try:
            random.choice(list(self.open)).send(json.dumps({"envelope_id": key, **envelope}))
            return acknowledgement.get(timeout=seconds)
        except (IndexError, ConnectionClosed):
            raise ConnectionError("no socket is open") from None
        except Empty:
            raise TimeoutError from None
        finally:
            del self._acknowledgements[key]

    def _listen(self, connection: ServerConnection) -> None:
        if not connection.request or connection.request.path != self._path:
            return
        self.open.append(connection)
        try:
            hello = {"type": "hello", "num_connections": len(self.open), "connection_info": {"app_id": APP}}
            connection.send(json.dumps(hello))
            for frame in connection:
                reply = json.loads(frame)
                if waiting := self._acknowledgements.get(reply.get("envelope_id")):
                    waiting.put(reply.get("payload") or {})
        except ConnectionClosed:
            pass
        finally:
            self.open.remove(connection)
