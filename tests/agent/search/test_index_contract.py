"""What both kinds of index must do alike."""

import random
import secrets
import threading
from contextlib import closing

import pytest

from agent.search.opening import open_index
from agent.search.protocol import Change, Entry


@pytest.fixture
def index(tmp_path, weaviate_settings):
    with closing(open_index(tmp_path, weaviate_settings)) as opened:
        yield opened


@pytest.fixture
def name():
    return f"test_{secrets.token_hex(6)}"


def fill(index, name, groups, anew=False, keys=str.split):
    with index.writing(name, anew=anew) as writer:
        return [writer.replace(group, set(texts), keys) for group, texts in groups.items()]


def texts(index, name, *keys, groups=("g",), limit=100):
    return sorted(entry.text for entry in index.find(name, keys, groups, limit))


def test_a_collection_that_was_never_built_is_empty(index, name):
    index.ping()
    assert texts(index, name, ["red"]) == []


def test_finds_by_any_key_of_every_set_within_groups(index, name):
    fill(index, name, {"g": ["red fox", "red hen", "the a_b"], "h": ["red ant"]})
    assert texts(index, name, ["red"]) == ["red fox", "red hen"]
    assert texts(index, name, ["red", "blue"], ["fox", "ant"]) == ["red fox"]
    assert index.find(name, [["ant"]], ["g", "h"], 10) == [Entry("h", "red ant")]
    assert texts(index, name, ["the"]) == texts(index, name, ["a_b"]) == ["the a_b"]
    assert texts(index, name, ["a"]) == texts(index, name, []) == texts(index, name, ["red"], groups=()) == []


def test_a_limit_keeps_the_shortest(index, name):
    fill(index, name, {"g": ["red " + "x" * size for size in range(1, 9)] + ["red"]})
    assert "red" in texts(index, name, ["red"], limit=8)
    assert len(texts(index, name, ["red"], limit=3)) == 3


def test_texts_come_back_exactly(index, name):
    odd = [" padded ", 'O\'Brien "x"', "王伟\x1f🙂", "line\nbreak", "2024-01-01T00:00:00Z"]
    fill(index, name, {"g": odd}, keys=lambda _: ["k"])
    assert texts(index, name, ["k"]) == sorted(odd)


def test_only_the_difference_is_written(index, name):
    generator, before = random.Random(1), set()
    for _ in range(4):
        after = {f"all n{generator.randrange(60)}" for _ in range(40)}
        assert fill(index, name, {"g": after}) == [Change(len(after - before), len(before - after))]
        assert texts(index, name, ["all"]) == sorted(after)
        before = after


def test_a_group_larger_than_a_page_is_compared_whole(index, name):
    many = {f"n{number}" for number in range(11_000)}
    fill(index, name, {"g": many})
    assert fill(index, name, {"g": many - {"n7"} | {"new"}}) == [Change(1, 1)]


def test_readers_see_the_old_collection_until_a_new_one_is_whole(index, name):
    fill(index, name, {"g": ["old word"]})
    with index.writing(name, anew=True) as writer:
        writer.replace("g", {"new word"}, str.split)
        assert texts(index, name, ["word"]) == ["old word"]
    assert texts(index, name, ["word"]) == ["new word"]


def test_a_failed_rebuild_leaves_the_old_collection(index, name):
    fill(index, name, {"g": ["old word"]})
    with pytest.raises(KeyboardInterrupt), index.writing(name, anew=True) as writer:
        writer.replace("g", {"new word"}, str.split)
        raise KeyboardInterrupt
    assert texts(index, name, ["word"]) == ["old word"]


def test_lookups_during_rebuilds_always_find_a_whole_collection(index, name):
    fill(index, name, {"g": ["a word", "b word"]})
    seen, done = [], threading.Event()

    def look():
        while not done.is_set():
            try:
                seen.append(len(texts(index, name, ["word"])))
            except Exception as error:
                seen.append(error)

    reader = threading.Thread(target=look)
    reader.start()
    try:
        for turn in range(3):
            fill(index, name, {"g": [f"a{turn} word", f"b{turn} word"]}, anew=True)
    finally:
        done.set()
        reader.join()
    assert set(seen) == {2}
