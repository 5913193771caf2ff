import pytest

from agent.core.errors import SetupError
from agent.evaluation.cases import read_cases

ASKED = [[("Qui gère Zürich?", "SELECT a, b FROM t")], [("How many?", "SELECT 2")]]
CSV = 'question,sql\nQui gère Zürich?,"SELECT a, b FROM t"\nHow many?,SELECT 2\n'
FIRST, SECOND = (
    '{"question": "Qui gère Zürich?", "sql": "SELECT a, b FROM t"}',
    '{"Question": "How many?", "SQL": "SELECT 2"}',
)
YAML = "- question: Qui gère Zürich?\n  sql: |\n    SELECT a, b FROM t\n- question: How many?\n  sql: SELECT 2\n"


def read(tmp_path, name, text, encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return [[(turn.question, turn.sql) for turn in case.turns] for case in read_cases(tmp_path / name)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", CSV),
        ("a.txt", CSV.replace("\n", "\r\n")),
        (
            "a.CSV",
            "sep=;\nOur questions;;\n;;\nNo.;Reference SQL; Question ;\n"
            "1;SELECT a, b FROM t;Qui gère Zürich?;\n;;\n2;SELECT 2;How many?",
        ),
        ("a.tsv", "question\tsql\nQui gère Zürich?\tSELECT a, b FROM t\nquestion\tsql\nHow many?\tSELECT 2\n"),
        ("a.jsonl", f"# ours\n{FIRST}\n\n{SECOND}"),
        ("a.json", f"[\n{FIRST},\n{SECOND},\n]"),
        ("a.json", f'{{"name": "ours", "questions": [{FIRST}, {SECOND}]}}'),
        ("a.yaml", YAML),
        ("a.yaml", "```yaml\n" + YAML.replace(": ", ":\xa0") + "```\n"),
        ("a", f"---\nquestions:\n{YAML}"),
    ],
)
def test_files_are_read_as_people_save_them(tmp_path, name, text, encoding):
    assert read(tmp_path, name, text, encoding) == ASKED


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", f'{{"db": "x", "turns": [{FIRST}, {SECOND}]}}'),
        ("a.yaml", "- turns:\n" + "".join(f"  {line}\n" for line in YAML.splitlines())),
        ("a.csv", "".join(f"{line},{'conversation' if line.startswith('q') else 7}\n" for line in CSV.splitlines())),
    ],
)
def test_conversations(tmp_path, name, text):
    assert read(tmp_path, name, text) == [ASKED[0] + ASKED[1]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", CSV.replace('"', ""), "line 2: there are more cells than columns"),
        ("a.csv", CSV + "Unfinished?,\n", "line 4: the entry has no `sql`"),
        ("a.csv", "a,b\n1,2\n", "no row names the columns `question` and `sql`"),
        ("a.csv", "", "holds no questions"),
        ("a.jsonl", f"{FIRST}\n{SECOND[:-3]}", "line 2: this is not valid JSON"),
        ("a.jsonl", f"{FIRST}\n\n42", "line 3: each entry must have"),
        ("a.jsonl", FIRST.replace("Qui", "x" * 4001), "longer than the limit"),
        ("a.yaml", YAML.replace("- question: How", "  question: How"), "line 4: `question` comes twice"),
        ("a.yaml", YAML.replace("How many?", "Tell me: how many?"), "line 4: this is not valid YAML"),
        ("a.yaml", YAML + "\x07", "not valid YAML"),
    ],
)
def test_a_mistake_is_named_with_its_line(tmp_path, name, text, message):
    with pytest.raises(SetupError, match=message):
        read(tmp_path, name, text)
