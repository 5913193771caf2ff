import shutil

import pytest

from benchmarks import leaks

LABELS = {"employees": ["first_name", "last_name", "email", "salary"], "customers": ["customer_name", "email"]}


@pytest.fixture
def planted(company_url, tmp_path):
    path = shutil.copyfile(company_url.removeprefix("sqlite:///"), tmp_path / "planted.sqlite")
    leaks.plant(path, LABELS)
    return path


def test_no_planted_value_reaches_a_model(planted, tmp_path):
    counts, found = leaks.run(planted, LABELS, tmp_path / "home", conversations=len(leaks.SCENES))
    assert found == []
    assert all(count["answered"] >= count["conversations"] > 0 for count in counts.values()), counts
    assert counts["name_doubts"]["asked_back"] and counts["picks"]["asked_back"]
    assert sum(count["embeddings"] for count in counts.values()) > 0


def test_the_same_conversations_leak_with_masking_off(planted, tmp_path):
    counts, _ = leaks.run(planted, LABELS, tmp_path / "home", conversations=len(leaks.SCENES), masking=False)
    assert {scene for scene, count in counts.items() if not count["leaking"]} <= {"schema_tools"}
