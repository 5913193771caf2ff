import uuid
from contextlib import closing

import numpy as np
import pytest

from agent.config.search import WeaviateSettings
from agent.core.errors import Unavailable
from agent.search.opening import open_index, open_passages
from agent.search.passages import Passage

PASSAGES = [Passage("a", "Running shoes", {"page": "1"}), Passage("b", "A warm hat"), Passage("c", "Café chairs")]
AXES = dict(zip("abcd", np.eye(4, dtype=np.float32), strict=True))


def embed(passages):
    return np.array([AXES[each.id] for each in passages])


def ids(hits):
    return [hit.passage.id for hit in hits]


@pytest.fixture
def index(weaviate_settings, tmp_path):
    with closing(open_passages(tmp_path, open_index(tmp_path, weaviate_settings))) as opened:
        yield opened


@pytest.fixture
def name():
    return f"My set/{uuid.uuid4().hex}"


def test_by_words_by_meaning_and_by_both(index, name):
    assert not index.built(name)
    assert index.search(name, "shoe", AXES["a"], 3) == []
    index.sync(name, PASSAGES, embed, "axes")
    assert [hit.passage for hit in index.search(name, "runs in a shoe", None, 3)] == PASSAGES[:1]
    assert ids(index.search(name, 'CAFE" OR (', None, 3)) == ["c"]
    assert ids(index.search(name, "", AXES["b"], 1)) == ["b"]
    hits = index.search(name, "shoe", AXES["b"], 2)
    assert ids(hits) == ["b", "a"]
    assert [(hit.score, hit.similarity) for hit in hits] == [pytest.approx((0.7, 1)), pytest.approx((0.3, 0))]
    assert index.search(name, "the", None, 3) == []


def test_only_allowed_passages_are_found(index, name):
    index.sync(name, PASSAGES, embed, "axes")
    assert ids(index.search(name, "shoe hat", AXES["a"], 3, among=["b", "z"])) == ["b"]
    assert index.search(name, "shoe", AXES["a"], 3, among=[]) == []


def test_an_allowed_id_is_matched_whole_and_exactly(index, name):
    keys = ["MH01-Black", "mh01-black", "MH01", "the", "a b", "é*", "7"]
    index.sync(name, [Passage(key, "Shoes") for key in keys], None, "")
    assert [ids(index.search(name, "shoe", None, 9, among=[key])) for key in keys] == [[key] for key in keys]


def test_only_changes_are_embedded(index, name):
    index.sync(name, PASSAGES, embed, "axes")
    index.search(name, "", AXES["a"], 1)
    seen, now = [], [PASSAGES[0], Passage("b", "A cool cap"), Passage("d", "Tents")]
    assert index.sync(name, now, lambda batch: seen.extend(batch) or embed(batch), "axes") == (2, 2)
    assert seen == now[1:]
    assert index.search(name, "hat chair", None, 3) == []
    assert ids(index.search(name, "", AXES["d"], 1)) == ["d"]
    assert index.sync(name, now, embed, "axes") == (0, 0)
    assert index.sync(name, [], embed, "axes") == (0, 3)
    assert index.search(name, "tent", AXES["d"], 1) == []


def test_another_embedding_replaces_the_old_only_once_it_is_whole(index, name):
    def fails(batch):
        raise Unavailable("down")

    index.sync(name, PASSAGES, None, "")
    assert ids(index.search(name, "hat", AXES["a"], 1)) == ["b"]
    with pytest.raises(Unavailable):
        index.sync(name, PASSAGES, fails, "axes")
    assert (index.built(name, ""), index.built(name, "axes")) == (True, False)
    assert index.sync(name, PASSAGES, embed, "axes").added == 3
    assert index.built(name, "axes")


def test_a_damaged_file_is_built_again(tmp_path):
    index = open_passages(tmp_path, open_index(tmp_path, WeaviateSettings()))
    index.sync("set", PASSAGES, None, "")
    next(tmp_path.rglob("*.sqlite")).write_bytes(b"junk" * 2000)
    assert index.sync("set", PASSAGES, None, "").added == 3
    assert ids(index.search("set", "hat", None, 1)) == ["b"]
