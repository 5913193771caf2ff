import pytest

from agent.text.words import NAME_WORD, TOKEN, ascii_words, words


@pytest.mark.parametrize("name", ["HTTPStatusCode", "http_status_code", "httpStatusCode", "HTTP status-code"])
def test_a_name_has_the_same_words_in_any_style(name):
    assert words(name) == ["http", "status", "code"]


def test_ascii_words_lose_accents_and_set_digits_apart():
    assert ascii_words("Café2 AddressLine1") == ["cafe", "2", "address", "line", "1"]


def test_a_token_keeps_what_would_change_an_answer():
    found = TOKEN.findall("Over $1,200.50 on 2024-02-29 for {who}?")
    assert found == ["Over", "$1,200.50", "on", "2024-02-29", "for", "{who}"]


def test_the_words_of_a_proper_noun():
    assert [word for word, _ in NAME_WORD.findall("O'Brien's C++ 東京")] == ["O'Brien", "C++", "東", "京"]
