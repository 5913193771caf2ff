"""Writable scratch databases on real engines.

`scratch("postgresql")` gives an empty database with an administrator's account. `postgresql_database` and
`mysql_database` are short for that, and `any_database` repeats a test on every engine.

The variables of `warehouses` add those engines to `any_database`, and ASKROW_TEST_DATABASE_URL any other database.
The tests create and drop tables in it.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support import warehouses
from tests.support.scratch import Scratch

GIVEN_URL = os.environ.get("ASKROW_TEST_DATABASE_URL", "")
ENGINES = ["sqlite", "duckdb", "postgresql", "mysql", *warehouses.URLS, *(["given"] if GIVEN_URL else [])]


class Server:
    """A database server on loopback, with its files in a folder of its own."""

    stop_signal = signal.SIGTERM

    def __init__(self, folder):
        from bot.demo.local.ports import free_port

        self.folder = folder
        self.port = free_port()
        self.account = {}

    def run(self, *command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False, **self.account)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self):
        import sqlalchemy

        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=output, stderr=output, **self.account)
        deadline = time.monotonic() + 180
        while True:
            try:
                return self.admin.execute("SELECT 1")
            except sqlalchemy.exc.OperationalError:
                assert self.process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait(120)

    def new_database(self):
        name = f"scratch_{uuid.uuid4().hex[:12]}"
        self.admin.execute(f"CREATE DATABASE {name}")
        return Scratch(self.admin.engine, f"{self.admin.url.rpartition('/')[0]}/{name}", self)


class PostgreSQLServer(Server):
    stop_signal = signal.SIGINT

    def __init__(self, folder):
        from bot.demo.local.programs import program

        super().__init__(folder)
        with pytest.MonkeyPatch.context() as patch:
            if os.geteuid() == 0:
                # PostgreSQL will not run as root, and another user cannot reach programs in root's home.
                self.account = {"user": 65534, "group": 65534, "extra_groups": []}
                os.chown(folder, 65534, 65534)
                patch.setenv("XDG_CACHE_HOME", "/var/cache")
            programs = program("postgres", "postgresql").resolve().parent
        data = folder / "data"
        self.run(programs / "initdb", "-D", data, "-U", "admin", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        (data / "pg_hba.conf").write_text("host all admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 md5\n")
        self.command = [programs / "postgres", "-D", data, "-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-F"]
        self.command += ["-c", "shared_preload_libraries=pg_stat_statements"]
        self.admin = Scratch("postgresql", f"postgresql://admin@127.0.0.1:{self.port}/postgres")


class MySQLServer(Server):
    def __init__(self, folder):
        from bot.demo.local.programs import program

        super().__init__(folder)
        server = Path(shutil.which("mariadbd") or program("mysqld", "mysql-server")).resolve()
        options = ["--no-defaults", f"--datadir={folder / 'data'}", *(["--user=root"] if os.geteuid() == 0 else [])]
        if "MariaDB" in subprocess.check_output([server, "--version"], text=True):
            base = server.parents[1]
            installer = next(base.glob("*/mariadb-install-db"))
            self.run(installer, *options, f"--basedir={base}", "--auth-root-authentication-method=normal")
        else:
            options += ["--mysqlx=OFF", "--skip-log-bin", "--innodb-redo-log-capacity=8M"]
            self.run(server, *options, "--initialize-insecure")
        self.command = [
            *(server, *options, f"--port={self.port}", "--bind-address=127.0.0.1", f"--socket={folder / 'socket'}"),
            *("--secure-file-priv=", "--performance-schema=ON", "--innodb-flush-log-at-trx-commit=0"),
            *("--performance-schema-instrument=memory/%=OFF", "--loose-performance-schema-error-size=0"),
        ]
        self.admin = Scratch("mysql", f"mysql://root@127.0.0.1:{self.port}/mysql")


def _in_memory():
    """A folder in memory, if there is one with room. MySQL waits for the disk at every CREATE."""
    folder = Path("/dev/shm")
    return folder if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > 4 * 2**30 else None


@pytest.fixture(scope="session")
def scratch(tmp_path_factory):
    """Makes an empty database on the named engine. Servers start on first use."""
    servers = {}

    def make(engine):
        if engine == "given":
            return Scratch(engine, GIVEN_URL)
        if engine in warehouses.URLS:
            return stack.enter_context(warehouses.new_schema(engine))
        if engine in ("sqlite", "duckdb"):
            database = Scratch(engine, f"{engine}:///{tmp_path_factory.mktemp(engine) / 'scratch'}.{engine}")
            database.execute("CREATE TABLE first_write (n INTEGER)", "DROP TABLE first_write")
            return database
        if engine not in servers:
            # Not under pytest's folder, which only its owner can enter.
            folder = Path(
                stack.enter_context(tempfile.TemporaryDirectory(prefix=f"askrow-{engine}-", dir=_in_memory()))
            )
            server = {"postgresql": PostgreSQLServer, "mysql": MySQLServer}[engine](folder)
            stack.callback(server.stop)
            server.start()
            servers[engine] = server
        return servers[engine].new_database()

    with ExitStack() as stack:
        yield make


@pytest.fixture(autouse=True)
def _no_idle_connections():
    """Or those of a few hundred tests would fill the server."""
    yield
    if pools := sys.modules.get("agent.database.pool.pool"):
        pools.close_idle()


@pytest.fixture
def postgresql_database(scratch):
    return scratch("postgresql")


@pytest.fixture
def mysql_database(scratch):
    return scratch("mysql")


@pytest.fixture(scope="module", params=ENGINES)
def any_database(request, scratch):
    """One database for all of a module's tests, on each engine in turn."""
    return scratch(request.param)
