"""`python run_bqemulator.py PORT`, with `bqemulator` and `numpy` installed.

It starts without the DuckDB extensions that it would download. It runs a job inside the request that makes it, and
cannot stop one, so each statement is ended after a few seconds.
"""

import os
import sys
import threading

from bqemulator.cli import main
from bqemulator.storage.engine import DuckDBEngine

SECONDS = 5


def limited(method):
    def call(self, *arguments, **options):
        timer = threading.Timer(SECONDS, self._connection.interrupt)
        timer.start()
        try:
            return method(self, *arguments, **options)
        finally:
            timer.cancel()

    return call


if __name__ == "__main__":
    os.environ["BQEMU_ENABLE_FORMAT_EXTENSIONS"] = "false"
    DuckDBEngine._load_spatial = lambda self: None
    DuckDBEngine.fetch_arrow = limited(DuckDBEngine.fetch_arrow)
    main(["start", "--rest-port", sys.argv[1], "--grpc-port", "0", "--log-level", "error"])
