"""Redis as companies run it, on loopback: replicas under Sentinel, a cluster, and a server that takes no writes."""

import ipaddress
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta

import redis
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from redis.backoff import NoBackoff
from redis.retry import Retry

from bot.demo.local.child import Child
from bot.demo.local.ports import LOOPBACK, free_port
from bot.demo.local.programs import program

PASSWORD, SENTINEL_PASSWORD = "for-redis", "for-sentinel"
_NEVER = 3_600_000
"""So that a busy machine causes no failover of its own."""


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(redis.RedisError):
            if found := condition():
                return found
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)


def certificate(folder, name=None):
    """One file with a key and its own authority's certificate, for `name` or else the loopback address."""
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string(f"CN={name}")
    now, host = datetime.now(UTC), x509.DNSName(name) if name else x509.IPAddress(ipaddress.ip_address(LOOPBACK))
    signed = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([host]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    folder.mkdir(parents=True, exist_ok=True)
    (path := folder / "tls.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + signed.public_bytes(pem)
    )
    return path


class Node:
    """One server. `admin` talks to it and no other. Its settings file is written once, since Sentinel rewrites it."""

    def __init__(self, folder, *lines, tls=None, password=PASSWORD, sentinel=False):
        self.folder, self.port, self._sentinel = folder, free_port(), sentinel
        self.url = f"redis://:{password}@{LOOPBACK}:{self.port}/0"
        listening = [f"port {self.port}"]
        if tls:
            listening = ["port 0", f"tls-port {self.port}", "tls-replication yes", "tls-auth-clients no"]
            listening += [f"tls-{kind}-file {tls}" for kind in ("cert", "key", "ca-cert")]
        own = [] if sentinel else ['save ""', f"masterauth {password}", "repl-diskless-sync-delay 0"]
        folder.mkdir(parents=True, exist_ok=True)
        settings = [f"bind {LOOPBACK}", f"requirepass {password}", *listening, *own, *lines]
        (folder / "redis.conf").write_text("\n".join(settings) + "\n")
        trust = {"ssl": True, "ssl_ca_certs": tls, "ssl_check_hostname": False} if tls else {}
        patience = {"socket_timeout": 10, "retry": Retry(NoBackoff(), 1)}
        self.admin = redis.Redis(
            LOOPBACK, self.port, password=password, decode_responses=True, protocol=2, **patience, **trust
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()

    def start(self):
        command = [program("redis-server", "redis-server"), self.folder / "redis.conf"]
        self._child = Child("Redis", [*command, *["--sentinel"] * self._sentinel], self.folder / "redis.log")
        until(lambda: self._child.check() or self.admin.ping())

    def kill(self):
        self.admin.close()
        self._child.stop(patience=0)


class _Group:
    def __enter__(self):
        with ExitStack() as starting:
            for node in self.everyone:
                starting.enter_context(node)
            self.settle()
            self._running = starting.pop_all()
        return self

    def __exit__(self, *error):
        self._running.close()


class Sentinels(_Group):
    """A primary, its replicas, and one Sentinel. `url` first lists a Sentinel that is down."""

    def __init__(self, folder, *lines, replicas=1, tls=None):
        first = Node(folder / "redis-0", *lines, tls=tls)
        following = f"replicaof {LOOPBACK} {first.port}"
        self.nodes = [first, *(Node(folder / f"redis-{n + 1}", *lines, following, tls=tls) for n in range(replicas))]
        watching = [
            f"sentinel monitor main {LOOPBACK} {first.port} 1",
            f"sentinel auth-pass main {PASSWORD}",
            f"sentinel down-after-milliseconds main {_NEVER}",
            "sentinel failover-timeout main 3000",
            *(f"sentinel known-replica main {LOOPBACK} {node.port}" for node in self.nodes[1:]),
        ]
        self.sentinel = Node(folder / "sentinel", *watching, tls=tls, password=SENTINEL_PASSWORD, sentinel=True)
        self.everyone = [*self.nodes, self.sentinel]
        hosts = f"{LOOPBACK}:{free_port()},{LOOPBACK}:{self.sentinel.port}"
        self.url = f"redis{'s' * bool(tls)}+sentinel://:{PASSWORD}@{hosts}/main/0?sentinel_password={SENTINEL_PASSWORD}"
        self.url += f"&ssl_ca_certs={tls}" if tls else ""

    @property
    def primary(self):
        port = int(self.sentinel.admin.execute_command("SENTINEL", "get-master-addr-by-name", "main")[1])
        return next(node for node in self.nodes if node.port == port)

    def fail_over(self, seconds=0.2):
        """Kill the primary, and return it once Sentinel has promoted another."""
        self.settle()
        (old := self.primary).kill()
        self.replace(old, seconds)
        return old

    def replace(self, old, seconds=0.2):
        """Let Sentinel notice a primary that has been failing for this long."""
        self.sentinel.admin.execute_command("SENTINEL", "SET", "main", "down-after-milliseconds", round(1000 * seconds))
        until(lambda: self.primary is not old, 60 + seconds)
        self.sentinel.admin.execute_command("SENTINEL", "SET", "main", "down-after-milliseconds", _NEVER)

    def switch_over(self, pause=True):
        """As docs/redis.md says. The old primary stays up, and for some seconds does not know that it is replaced."""
        self.settle()
        old = self.primary
        if pause:
            old.admin.client_pause(10_000, all=False)
        until(lambda: self.sentinel.admin.execute_command("SENTINEL", "FAILOVER", "main"))
        until(lambda: self.primary is not old)

    def settle(self):
        """Until every other node follows the primary."""

        def in_step():
            states = [each for name, each in self.primary.admin.info("replication").items() if name[5:].isdigit()]
            return [each["state"] for each in states] == ["online"] * (len(self.nodes) - 1)

        until(in_step, 120)


class Cluster(_Group):
    """Two primaries. The second has all slots but one, and `url` names the first, so every client is redirected."""

    def __init__(self, folder, tls=None):
        self._buses = [free_port(), free_port()]
        self.nodes = self.everyone = [
            Node(
                folder / f"node-{n}",
                "cluster-enabled yes",
                f"cluster-port {bus}",
                *["tls-cluster yes"] * bool(tls),
                tls=tls,
            )
            for n, bus in enumerate(self._buses)
        ]
        self.url = (
            f"rediss://:{PASSWORD}@localhost:{self.nodes[0].port}?ssl_ca_certs={tls}" if tls else self.nodes[0].url
        )

    def settle(self):
        first, second = (node.admin for node in self.nodes)
        first.execute_command("CLUSTER", "ADDSLOTS", 0)
        second.execute_command("CLUSTER", "ADDSLOTSRANGE", 1, 16383)
        first.execute_command("CLUSTER", "MEET", LOOPBACK, self.nodes[1].port, self._buses[1])
        until(lambda: all("cluster_state:ok" in each.execute_command("CLUSTER", "INFO") for each in (first, second)))

    def reshard(self, hash_tag):
        """Move a tag's slot to the other node, key by key, as `redis-cli --cluster reshard` does."""
        slot = self.nodes[0].admin.execute_command("CLUSTER", "KEYSLOT", hash_tag)
        old, new = sorted(self.nodes, key=lambda node: -node.admin.execute_command("CLUSTER", "COUNTKEYSINSLOT", slot))
        old_id, new_id = (node.admin.execute_command("CLUSTER", "MYID") for node in (old, new))
        new.admin.execute_command("CLUSTER", "SETSLOT", slot, "IMPORTING", old_id)
        old.admin.execute_command("CLUSTER", "SETSLOT", slot, "MIGRATING", new_id)
        while keys := old.admin.execute_command("CLUSTER", "GETKEYSINSLOT", slot, 5):
            old.admin.migrate(LOOPBACK, new.port, keys, 0, 5000, auth=PASSWORD)
        for node in (new, old):
            node.admin.execute_command("CLUSTER", "SETSLOT", slot, "NODE", new_id)


def _fails_to_save(admin):
    state = admin.info("persistence")
    if state["rdb_last_bgsave_status"] != "err" and not state["rdb_bgsave_in_progress"]:
        with suppress(redis.ResponseError):  # A replica's first copy may have begun meanwhile.
            admin.bgsave()
    return state["rdb_last_bgsave_status"] == "err" and not state["rdb_bgsave_in_progress"]


@contextmanager
def refusing(node, how):
    """Puts a server in one of the states in which it answers, but takes no writes."""
    admin, snapshot = node.admin, node.folder / "dump.rdb"
    if how == "MISCONF":
        snapshot.mkdir()  # So a snapshot cannot be saved, as on a full disk.
        admin.config_set("save", "3600 1")
        until(lambda: _fails_to_save(admin))
    elif how == "READONLY":
        admin.replicaof(LOOPBACK, free_port())
    else:
        admin.config_set({"OOM": "maxmemory", "NOREPLICAS": "min-replicas-to-write"}[how], 1)
    try:
        yield
    finally:
        admin.replicaof("no", "one")
        admin.config_set("maxmemory", 0, "min-replicas-to-write", 0, "save", "")
        with suppress(FileNotFoundError):
            snapshot.rmdir()
