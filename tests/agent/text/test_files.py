import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.errors import SetupError
from agent.text.files import decode_prose, decode_text, read_text

TEXT = "name = “Zoë Müller”\ncity = São Paulo\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_ending(encoding, ending):
    assert decode_text(TEXT.replace("\n", ending).encode(encoding), "it") == TEXT


def test_a_code_page_of_another_script():
    text = "Сколько сотрудников работает в отделе продаж? Покажите список всех заказов за прошлый месяц.\n"
    assert decode_text(text.encode("cp1251"), "it") == text


@given(st.text(st.characters(codec="cp1252", min_codepoint=32, exclude_characters="\x7f"), max_size=12))
def test_a_western_setting_is_never_a_guess(value):
    text = f'city = "São {value}"\n'
    assert {decode_text(text.encode(encoding), "it") for encoding in ("cp1252", "utf-8", "utf-16")} == {text}


@pytest.mark.parametrize("decode", [decode_text, decode_prose])
def test_an_accent_is_seen_however_late_it_comes(decode):
    text = "# padding" * 30_000 + " São Paulo\n"
    assert decode(text.encode("cp1252"), "it") == text


@pytest.mark.parametrize("decode", [decode_text, decode_prose])
@pytest.mark.parametrize("start", ["# coding: cp1252\n", "<meta charset=windows-1252>", "BM", "\x1b[0m", "+AGE-"])
def test_utf8_is_read_as_such_whatever_it_starts_with(decode, start):
    assert decode(f"{start}{TEXT}\x1a".encode(), "it") == start + TEXT
    assert decode(f"{start}{TEXT}".encode(), "it") == start + TEXT


def test_lines_added_in_another_encoding():
    assert decode_text("Zoë\n".encode() + "São\n".encode("cp1252"), "it") == "Zoë\nSão\n"


@given(st.binary(max_size=60))
def test_any_bytes_give_clean_text_or_an_error(content):
    try:
        assert not {"\x00", "\r", "\ufeff"} & set(decode_text(content, "it"))
    except SetupError as error:
        assert "UTF-8" in str(error)


@pytest.mark.parametrize(
    ("content", "expected"),
    [(b"PK\x03\x04\x00\x00x", "not plain text"), (b"{\\rtf1", "not plain text"), (b"x" * 11, "limit of 10 bytes")],
)
def test_what_cannot_be_read_is_named(tmp_path, content, expected):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(SetupError, match=f"file is .*{expected}"):
        read_text(tmp_path / "file", max_bytes=10)
