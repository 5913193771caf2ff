import json
import shutil
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner

from agent.config.settings import AgentSettings
from agent.core.errors import Restricted, SetupError, Unavailable
from agent.core.question import Asker
from agent.documents import documents
from agent.documents.reranker import MODEL, Reranker
from agent.flows.resources import Resources
from bot.cli.main import askrow
from tests.support.document_files import pdf


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "book/travel").mkdir(parents=True)
    (tmp_path / "book/leave.md").write_text("# Leave\n## Vacation\nYou get 25 days.\n## Illness\nStay in bed.")
    (tmp_path / "book/travel/Hotels.PDF").write_bytes(pdf("Trains first.", "Hotels may cost 180 dollars."))
    return tmp_path / "book"


@pytest.fixture
def resources(folder, tmp_path, weaviate_settings):
    sets = {"book": {"path": folder, "max_megabytes": 0.1}}
    settings = AgentSettings(home=tmp_path / "home", embeddings="none", documents=sets, weaviate=weaviate_settings)
    with closing(Resources(settings)) as opened:
        yield opened


def find(resources, text):
    found = resources.documents.search(["book"], text, resources.rights(Asker()), resources.embedder, 3)
    return [(each.source.source, each.source.location) for each in found]


def test_reindexing_follows_changed_and_deleted_files(resources, folder):
    assert find(resources, "hotel cost")[0] == ("travel/Hotels.PDF", "page 2")
    assert resources.documents.refresh()[0].change == (0, 0)
    (folder / "leave.md").write_text("# Leave\n## Sabbatical\nYou get 25 days.\n## Illness\nStay in bed.")
    shutil.rmtree(folder / "travel")
    assert resources.documents.refresh()[0].change == (1, 3)
    assert find(resources, "hotel vacation") == []
    assert find(resources, "sabbatical") == [("leave.md", "Sabbatical")]
    assert not any(b"180 dollars" in file.read_bytes() for file in resources.settings.home.rglob("*.json"))


def test_a_search_notices_changes_by_itself(resources, folder, monkeypatch):
    monkeypatch.setattr(documents, "_POLL_SECONDS", 0)
    assert find(resources, "vacation")
    (folder / "leave.md").unlink()
    assert find(resources, "vacation") == []


def test_bad_files_are_named_and_the_rest_goes_on(resources, folder):
    bad = {"big.txt": b"a " * 60_000, "cut.docx": b"PK", "locked.pdf": pdf("x", password="y"), "old.doc": b"x"}
    for name, content in (bad | {"logo.png": b"x", "~$cut.docx": b"x", ".hidden.md": b"x"}).items():
        (folder / name).write_bytes(content)
    (folder.parent / "private.txt").write_text("Not for the handbook")
    (folder / "outside.txt").symlink_to(folder.parent / "private.txt")
    (indexed,) = resources.documents.refresh()
    assert [problem.split()[1] for problem in indexed.problems] == [*bad, "outside.txt"]
    assert indexed.documents == 2


def test_a_missing_folder_does_not_empty_the_index(resources, folder):
    resources.documents.refresh()
    shutil.rmtree(folder)
    assert "Mend `path` in [documents.book]" in resources.documents.refresh()[0].problems[0]
    assert find(resources, "vacation") == [("leave.md", "Vacation")]


class Hosted:
    name = "hosted"
    down = False

    def __init__(self):
        self.seen = []

    def embed(self, texts):
        if self.down:
            raise Unavailable("The embedder is down.")
        self.seen += texts
        return np.array([[1, 0] if "bed" in text or "flu" in text else [0, 1] for text in texts], np.float32)


def test_keywords_serve_while_the_embedder_is_down(resources):
    resources.embedder, resources.documents.reranker = Hosted(), None
    resources.embedder.down = True
    assert "keywords alone" in resources.documents.refresh()[0].problems[0]
    assert find(resources, "vacation") == [("leave.md", "Vacation")]
    resources.embedder.down = False
    assert resources.documents.refresh()[0].problems == ()
    assert find(resources, "flu")[0] == ("leave.md", "Illness")


def test_a_hosted_embedder_gets_no_stored_name(converse, folder):
    (folder / "who.md").write_text("".join(f"# Step {n}\nAsk Nancy Gruenberg, at ng@example.com.\n" for n in range(20)))
    agent = converse(documents={"book": {"path": folder}}).agent
    agent.embedder = Hosted()
    agent.documents.refresh()
    assert len(agent.embedder.seen) == 24
    assert not any(value in " ".join(agent.embedder.seen) for value in ("Nancy", "Gruenberg", "ng@example"))


def test_the_reranker_gives_its_publishers_scores(tmp_path):
    from huggingface_hub import try_to_load_from_cache

    if not all(
        isinstance(try_to_load_from_cache(MODEL, name), str) for name in ("model.safetensors", "tokenizer.json")
    ):
        pytest.skip("the reranker has not been downloaded")
    texts = [
        "Berlin had a population of 3,520,031 registered inhabitants in an area of 891.82 square kilometers.",
        "Berlin is well known for its museums.",
    ]
    assert Reranker(tmp_path).scores("How many people live in Berlin?", texts) == pytest.approx(
        [8.607, -4.32], abs=0.02
    )


def test_search_goes_on_without_a_broken_reranker(resources):
    copy = resources.settings.home / "models" / MODEL.partition("/")[2]
    copy.mkdir(parents=True)
    for name in ("model.safetensors", "tokenizer.json"):
        (copy / name).write_text("cut short")
    resources.embedder = Hosted()
    assert find(resources, "flu")[0] == ("leave.md", "Illness")


@pytest.fixture
def run(folder, tmp_path):
    (folder / "scan.pdf").write_bytes(pdf(""))
    (tmp_path / "askrow.toml").write_text(
        'embeddings = "none"\n[documents.book]\npath = "book/"\nroles = ["staff"]\n[roles.staff]\nmembers = ["U1"]\n'
    )
    return lambda *arguments, **options: CliRunner().invoke(askrow, arguments, **options)


def test_the_search_command(run):
    result = run("search", "book", "-", "--as", "U1", "--json", input="vacation days\n\nzebra\n")
    first, blank, none = map(json.loads, result.stdout.splitlines())
    assert first["hits"] == [
        {"source": "leave.md", "location": "Vacation", "text": "You get 25 days.", "score": 0.8, "row": {}}
    ]
    assert blank == none == {"hits": []}
    assert "scan.pdf has no text" in result.stderr
    assert "leave.md · Vacation" in run("search", "book", "vacation", "--as", "U1").stdout


def test_the_search_command_refuses_clearly(run):
    assert isinstance(run("search", "book", "vacation").exception, Restricted)
    unknown = run("search", "bok", "vacation").exception
    assert isinstance(unknown, SetupError) and "Choose from: book" in str(unknown)
    assert "--where is for catalogues" in run("search", "book", "x", "--where", "a<1").stderr


def test_doctor_and_index_name_skipped_files_with_no_database(run):
    for command in ("doctor", "index"):
        result = run(command)
        assert result.exit_code == 0 and "scan.pdf has no text" in result.output
    (indexed,) = json.loads(run("index", "--json").stdout)["documents"]
    assert (indexed["name"], indexed["documents"], indexed["passages"], indexed["added"]) == ("book", 2, 4, 0)


def test_sql_with_no_database_says_so(run):
    assert "No database" in run("sql", "SELECT 1").output
