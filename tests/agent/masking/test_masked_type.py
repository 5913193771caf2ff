"""mypy keeps plain text out of prompts. These tests close the two ways round it."""

import ast
from pathlib import Path

import agent

ROOT = Path(agent.__file__).parent


def calls(*names):
    for path in ROOT.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in names:
                yield path.relative_to(ROOT), node


def test_only_the_gate_declares_text_masked():
    makers = {path.parts[0] for path, _ in calls("Masked", "MaskedMessage", "ModelReply")}
    assert makers == {"masking", "llm"}


def test_fixed_words_are_constants():
    words = [(f"{path}:{node.lineno}", node.args[0]) for path, node in calls("fixed", "joined") if node.args]
    assert words
    assert [
        place for place, first in words if not (isinstance(first, ast.Constant) or getattr(first, "id", "").isupper())
    ] == []
