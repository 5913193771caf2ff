import numpy as np
import pytest

from agent.search.vectors import VectorStore, cosines, top

ROWS = np.float32([(1, 0), (0, 1)])


def saved(path):
    store = VectorStore(path)
    store.add(["Shoes", "Hats"], ROWS)
    store.save("first")
    return store


@pytest.mark.parametrize("seed", range(20))
def test_search_agrees_with_a_full_sort(seed):
    random = np.random.default_rng(seed)
    rows, query = np.float32(random.normal(size=(seed, 8))), np.float32(random.normal(size=8))
    assert top(cosines(rows, query), 5).tolist() == np.argsort(-(rows @ query))[:5].tolist()


def test_another_process_finds_what_was_saved(tmp_path):
    saved(tmp_path / "new" / "store.npz")
    store = VectorStore(tmp_path / "new" / "store.npz")
    assert (store.fingerprint, store.missing(["Hats", "Bags", "Bags"])) == ("first", ["Bags"])
    assert store.rows(["Hats", "Shoes"]).tolist() == [[0, 1], [1, 0]]


def test_a_text_that_is_not_kept_leaves_the_file(tmp_path):
    store = saved(tmp_path / "store.npz")
    store.keep_only(["Hats"])
    store.save("second")
    assert VectorStore(tmp_path / "store.npz").texts == ["Hats"]


def test_the_released_file_of_a_column_is_still_read(tmp_path):
    np.savez(tmp_path / "store.npz", fingerprint="first", values=["Shoes", "Hats"], rows=ROWS)
    store = VectorStore(tmp_path / "store.npz")
    assert (store.fingerprint, store.rows(["Hats"]).tolist()) == ("first", [[0, 1]])


def test_a_file_of_another_format_reads_as_empty(tmp_path):
    np.savez_compressed(tmp_path / "store.npz", texts=["Shoes", "Hats"], vectors=ROWS)
    store = VectorStore(tmp_path / "store.npz")
    assert (store.fingerprint, store.texts) == (None, [])


def test_a_file_that_was_cut_short_reads_as_empty(tmp_path):
    saved(path := tmp_path / "store.npz")
    whole = path.read_bytes()
    for length in range(0, len(whole), 7):
        path.write_bytes(whole[:length])
        assert VectorStore(path).texts == []


def test_a_folder_that_cannot_be_written_costs_only_the_file(tmp_path):
    (tmp_path / "taken").touch()
    assert saved(tmp_path / "taken" / "store.npz").texts == ["Shoes", "Hats"]
