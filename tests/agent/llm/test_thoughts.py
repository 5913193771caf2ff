import pytest
from langchain_core.messages import AIMessage

from agent.llm.prompt import spoken

ABOUT_THE_TAG = "SELECT count(*) FROM replies WHERE body LIKE '%<think>%</think>%' OR body LIKE '<think>%'"


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("<think>\nSelect which?\n</think>\nSELECT 1", "SELECT 1"),
        (" <think>One.</think><think>Two.</think>Done.", "Done."),
        ("<think>I could write\nSELECT 1", ""),
        ("Done.\n<think>Or perhaps", "Done."),
        (ABOUT_THE_TAG, ABOUT_THE_TAG),
    ],
)
def test_thoughts_are_no_part_of_a_reply(written, kept):
    assert spoken(AIMessage(written)) == kept
