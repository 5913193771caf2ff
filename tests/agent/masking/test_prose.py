import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.masking.prose import personal_spans, tagged
from agent.masking.wording import Wording
from agent.text.keys import keys

NAMES = "May Price Mark Long Oona Quist José Müller O'Brien 王伟"
STORED = dict.fromkeys(keys(NAMES), "name") | {"oquist77": "login"}


def masked(text, stored=STORED, is_excerpt=False):
    return tagged(text, personal_spans(text, stored, Wording(lambda word: False), is_excerpt))


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("Okta loops. Thanks Oona Quist", "Okta loops. Thanks [name]"),
        ("ask QUIST or oona, not Muller's team", "ask [name] or [name], not [name]'s team"),
        ("The price rose in May, a long wait", "The price rose in May, a long wait"),
        ("May Price wrote, and so did Mark", "[name] wrote, and so did [name]"),
        ("from oona long", "from [name]"),
        ("Regards, Oona Qiust-Wrzesniak", "Regards, [name]"),
        ("I told Dr. Wrzesniak and Jennifer Zbyszko", "I told Dr. [name] and [name]"),
        ("O’Brien and Jose", "[name] and [name]"),
        ("我是王伟,不能登录", "我是[name],不能登录"),
        ("user oquist77 at 10.2.3.44, @oq_1", "user [login] at [login], [login]"),
        ("see https://example.com/u/7?t=abc.", "see [link]."),
        ("card 4111 1111 1111 1111, call 555-0134", "card [card], call [number]"),
        ("Error 503 since 2024-12-08 on 500 tasks", "Error 503 since 2024-12-08 on 500 tasks"),
    ],
)
def test_details_are_masked_and_the_rest_is_left(text, read):
    assert masked(text).masked == read


def test_a_number_is_a_part_of_a_name_only_beside_the_rest():
    stored = dict.fromkeys(keys("Quist 20"), "name")
    assert masked("Waited 20 mins for Quist 20", stored).masked == "Waited 20 mins for [name]"


def test_an_excerpt_hides_a_name_that_only_its_context_showed():
    assert masked("a refund for the May", is_excerpt=True).masked == "a refund for the [name]"


def test_with_the_index_down_whatever_looks_like_a_name_is_masked():
    assert masked("ask Wrzesniak why", stored=None).masked == "ask [name] why"


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["Quist", "a@b.example", "late", "é", "[name]", "1234567"])), st.integers(0, 60))
def test_a_cut_leaves_no_piece_of_a_detail_and_the_rest_maps_back(words, length):
    text = ", ".join(words)
    whole = masked(text)
    head = whole.head(length)
    assert whole.restored(0, len(whole.masked)) == text
    assert text.startswith(head.original) and whole.masked.startswith(head.masked)
    assert not set(head.masked) & set("Q@1")
