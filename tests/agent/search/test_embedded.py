import subprocess
import sys

import pytest

from agent.core.errors import SetupError
from agent.search.embedded import EmbeddedIndex

KILLED_WHILE_WRITING = """
import os, pathlib, sys
from agent.search.embedded import EmbeddedIndex
with EmbeddedIndex(pathlib.Path(sys.argv[1])).writing("c", anew=True) as writer:
    writer.replace("g", {f"new{number} word" for number in range(60_000)}, str.split)
    os._exit(9)
"""


def filled(folder):
    index = EmbeddedIndex(folder)
    with index.writing("c", anew=True) as writer:
        writer.replace("g", {"old word"}, str.split)
    return index


def found(index):
    return [entry.text for entry in index.find("c", [["word"]], ["g"], 5)]


def test_a_writer_that_dies_leaves_the_old_index_and_no_lock(tmp_path):
    index = filled(tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, tmp_path]).returncode == 9
    assert found(index) == found(filled(tmp_path)) == ["old word"]


def test_a_damaged_file_counts_as_no_index(tmp_path):
    filled(tmp_path).close()
    next(tmp_path.glob("*.sqlite")).write_bytes(b"not a database" * 500)
    assert found(EmbeddedIndex(tmp_path)) == []
    assert found(filled(tmp_path)) == ["old word"]


def test_a_folder_that_cannot_be_made_names_the_cure(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="ASKROW_HOME"):
        filled(tmp_path / "file" / "index")
