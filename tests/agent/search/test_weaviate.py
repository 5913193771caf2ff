import os
import secrets
from contextlib import closing

import pytest
import weaviate
from weaviate import WeaviateClient
from weaviate.classes.data import DataObject

from agent.config.search import WeaviateSettings
from agent.core.errors import SetupError, Unavailable
from agent.search.weaviate_collections import alias_of, insert, target_of
from agent.search.weaviate_index import WeaviateIndex
from bot.demo.local.ports import free_port
from tests.support.index_fixtures import needs_weaviate, server_settings


@pytest.mark.parametrize("url", ["ftp://127.0.0.1", "http://", "http://127.0.0.1:port", "http://ana:secret@127.0.0.1"])
def test_a_bad_address_names_its_setting(url):
    with pytest.raises(SetupError, match=r"`url` in \[weaviate\]") as caught:
        WeaviateIndex(WeaviateSettings(url=url))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "host",
    [
        "abc123.c0.europe-west3.gcp.weaviate.cloud",
        "https://abc123.c0.us-east-1.aws.weaviate.cloud/",
        "a.weaviate.network",
    ],
)
def test_a_cloud_address_leads_where_the_vendors_own_helper_goes(host, monkeypatch):
    monkeypatch.setattr(WeaviateClient, "connect", lambda client: None)
    ours = WeaviateIndex(WeaviateSettings(url=host, api_key="k")).connection.call(lambda client: client._connection)
    theirs = weaviate.connect_to_weaviate_cloud(host, "k", skip_init_checks=True)._connection
    assert ours._connection_params == theirs._connection_params
    assert ours.get_current_bearer_token() == "Bearer k"


def test_a_server_that_is_down_is_tried_once_for_many_lookups():
    url = f"http://127.0.0.1:{free_port()}"
    index, tries = WeaviateIndex(WeaviateSettings(url=url, grpc_url=f"http://127.0.0.1:{free_port()}")), []
    call = index.connection.call
    index.connection.call = lambda *arguments: tries.append(1) or call(*arguments)
    for _ in range(3):
        with pytest.raises(Unavailable, match=f"{url} cannot be reached"):
            index.ping()
    assert len(tries) == 1


@needs_weaviate
def test_a_dead_grpc_port_is_given_up_on():
    settings = server_settings(grpc_url=f"http://127.0.0.1:{free_port()}", seconds=1)
    with closing(WeaviateIndex(settings)) as index, pytest.raises(Unavailable, match="no answer in 1 s"):
        index.ping()


@needs_weaviate
def test_rebuilds_leave_one_collection_and_a_partly_failed_batch_is_raised():
    name = f"test_{secrets.token_hex(6)}"
    with closing(WeaviateIndex(server_settings())) as index:
        for _ in range(2):
            with index.writing(name, anew=True) as writer:
                writer.replace("g", {"word"}, str.split)
        target = index.connection.call(lambda client: target_of(client, alias_of(name)))
        existing = index.connection.call(lambda client: client.collections.list_all())
        assert [other for other in existing if name in other] == [target]
        with pytest.raises(Unavailable, match="did not store 1 of 2"):
            insert(index.connection, target, [DataObject({"bucket": 1}), DataObject({"bucket": "one"})])


@needs_weaviate
@pytest.mark.skipif(not os.environ.get("ASKROW_TEST_WEAVIATE_FREE_PLAN"), reason="needs a server with one collection")
def test_one_collection_is_enough_for_the_names_of_one_database():
    def found(key, group):
        return [entry.text for entry in index.find("only", [[key]], [group], 9)]

    with closing(WeaviateIndex(server_settings())) as index:
        index.connection.call(lambda client: client.collections.create(f"{alias_of('only')}_1_killed"))
        with index.writing("only", anew=True) as writer:
            writer.replace("kept", {"ada", "bo"}, str.split)
            writer.replace("gone", {"cy"}, str.split)
        with index.writing("only", anew=True) as writer:
            assert found("ada", "kept") == ["ada"]
            writer.replace("kept", {"ada"}, lambda text: [f"new_{text}"])
        assert (found("new_ada", "kept"), found("bo", "kept"), found("cy", "gone")) == (["ada"], [], [])
        with pytest.raises(SetupError, match="Choose a larger plan"), index.writing("second", anew=True):
            pass
