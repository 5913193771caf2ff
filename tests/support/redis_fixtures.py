import pytest


@pytest.fixture(scope="session")
def _redis_server(tmp_path_factory):
    from bot.demo.local.redis import PrivateRedis

    with PrivateRedis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_url(_redis_server):
    """A real Redis, emptied for this test."""
    import redis

    with redis.Redis.from_url(_redis_server.url) as client:
        client.flushall()
    return _redis_server.url


@pytest.fixture
def redis_client(redis_url):
    """A client made as the product makes its own."""
    from workers.redis.connection import connect
    from workers.settings import RedisSettings

    with connect(RedisSettings(url=redis_url)) as client:
        yield client


@pytest.fixture(scope="session")
def _cluster(tmp_path_factory):
    """Over TLS, with a certificate for its name alone, as on a managed service."""
    from tests.support.redis_servers import Cluster, certificate

    folder = tmp_path_factory.mktemp("cluster")
    with Cluster(folder, certificate(folder, "localhost")) as running:
        yield running


@pytest.fixture
def few_authorities(tmp_path, monkeypatch):
    """Each TLS connection reads all of the machine's, which takes longer than all else in a test."""
    from tests.support.redis_servers import certificate

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate(tmp_path / "authority", "example.com")))


@pytest.fixture
def cluster(_cluster, few_authorities):
    for node in _cluster.nodes:
        node.admin.flushall()
    return _cluster
