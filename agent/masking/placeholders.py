"""Placeholders, and the text that each stands for.

Those of a thread are numbered: Name_A. Those that a program keeps from call to call are worked out from the value and a
secret: Name_KQJDHWPZRT. So calls that run side by side agree, and a forgotten one never means somebody else.
"""

import hmac
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from string import ascii_uppercase

from agent.pii.patterns import Span, merged
from agent.text.words import WORD

_KINDS = "name|email|phone|address|birth|identity|card|account|login|pay|trait|text|number|value"
# Letters, because a small model takes the 1 of Name_1 for a key.
_CONSONANTS, _KEYED_LENGTH = "BCDFGHJKLMNPQRSTVWXZ", 10
_KEYED = f"[{_CONSONANTS}]{{{_KEYED_LENGTH}}}"
_SHAPE = rf"(?<![A-Za-z0-9])(?:{_KINDS.title()})_(?:[A-Z]{{1,4}}|{_KEYED})(?![A-Za-z0-9])"
_KEYED_IN_ANY_CASE = re.compile(f"({_KINDS})_({_KEYED})(?![a-z0-9])", re.IGNORECASE)
PLACEHOLDER = re.compile(_SHAPE)
_PLACEHOLDER_IN_ANY_CASE = re.compile(_SHAPE, re.IGNORECASE)
_WORD_OF_A_NAME = re.compile(r"[^\s,;]+")
_CASELESS = ("name", "email")
"""Kinds whose values are the same in any case, and so share a numbered placeholder."""


def kind_of(placeholder: str) -> str:
    return placeholder.partition("_")[0].lower()


def keyed_in(text: str) -> list[str]:
    """The placeholders for programs that a text holds, each once."""
    return list(dict.fromkeys(f"{kind.title()}_{key.upper()}" for kind, key in _KEYED_IN_ANY_CASE.findall(text)))


def _keyed(secret: str, text: str) -> str:
    """Not by kind, which a column's alias can change. By case, or "De Haan" would change what "de la Cruz" meant."""
    digest = hmac.digest(secret.encode(), text.encode(errors="replace"), "sha256")
    return "".join(_CONSONANTS[byte % len(_CONSONANTS)] for byte in digest[:_KEYED_LENGTH])


def _letters(number: int) -> str:
    """A for 1, Z for 26, AA for 27."""
    rest, last = divmod(number - 1, 26)
    return (_letters(rest) if rest else "") + ascii_uppercase[last]


class Placeholders:
    """`in_schema` tells the names of tables and columns, which no placeholder may be mistaken for."""

    def __init__(self, known: Mapping[str, str], in_schema: Callable[[str], bool], secret: str = "") -> None:
        self.texts: dict[str, str] = {}
        self.put_back: set[str] = set()
        """The values that have taken their placeholders' place in some text."""
        self._secret = secret
        self._by_text: dict[str, str] = {}
        self._by_lower_case: dict[str, str] = {}
        self._as_stored: set[str] = set()
        self._by_first_token: dict[str, list[tuple[str, int]]] = {}
        self._in_schema = in_schema
        self._reserved: set[str] = set()
        self._issued: Counter[str] = Counter()
        for placeholder, text in known.items():
            self._add(placeholder, text)

    def known(self, text: str) -> str | None:
        """A name that was seen as "cook" or "COOK" is known as "Cook" too, but not the other way round."""
        return self._by_text.get(text) or (self._by_lower_case.get(text.lower()) if text.istitle() else None)

    def of(self, text: str, kind: str) -> str:
        """What stands for a value. A name gets one placeholder a word, so that a model can use its parts."""
        if self._is_a_name(text, kind):
            return _WORD_OF_A_NAME.sub(lambda word: self._one(word[0], "name"), text)
        return self._one(text, kind if kind in _KINDS.split("|") else "value")

    def of_stored(self, text: str, kind: str) -> str:
        """For a value from the database. From now on its placeholders are restored in its case, not in the asker's."""
        masked = self.of(text, kind)
        for part in _WORD_OF_A_NAME.findall(text) if self._is_a_name(text, kind) else [text]:
            if (placeholder := self._by_text.get(part)) and placeholder not in self._as_stored:
                self._as_stored.add(placeholder)
                self.texts[placeholder] = part
        return masked

    def replace(self, text: str, spans: Iterable[Span]) -> str:
        """Put placeholders for the spans. Those that overlap become one, and placeholders already there are kept."""
        present = list(PLACEHOLDER.finditer(text))
        self._reserved.update(found[0] for found in present)
        new = (
            span for span in spans if not any(one.start() <= span.start and span.end <= one.end() for one in present)
        )
        pieces, done = [], 0
        for start, end, kind in merged(new):
            pieces += [text[done:start], self.of(text[start:end], kind)]
            done = end
        return "".join(pieces) + text[done:]

    def find(self, text: str) -> Iterator[Span]:
        """Where values that have a placeholder occur in `text` as whole words, in any case."""
        if not self.texts:
            return
        for token in WORD.finditer(text):
            for value, lead in self._by_first_token.get(token[0].lower(), ()):
                start = token.start() - lead
                end = start + len(value)
                cut_short = value[-1].isalnum() and text[end : end + 1].isalnum()
                if start >= 0 and text[start:end].lower() == value.lower() and not cut_short:
                    yield Span(start, end, kind_of(self._by_text[value]))

    def restore(self, text: str) -> str:
        self.put_back.update(self.texts[each] for each in PLACEHOLDER.findall(text) if each in self.texts)
        return PLACEHOLDER.sub(lambda found: self.texts.get(found[0], found[0]), text)

    def restore_in_any_case(self, text: str) -> str:
        """For SQL's strings, where `lower(name) = 'name_a'` means the name in lower case."""

        def real(found: re.Match[str]) -> str:
            kind, _, letters = found[0].partition("_")
            value = self.texts.get(f"{kind.title()}_{letters.upper()}")
            if value is None:
                return found[0]
            value = value.lower() if found[0].islower() else value.upper() if found[0].isupper() else value
            self.put_back.add(value)
            return value

        return _PLACEHOLDER_IN_ANY_CASE.sub(real, text)

    def _is_a_name(self, text: str, kind: str) -> bool:
        """A cell that is only known to be personal is a name if each of its words has been one."""
        if kind != "value" or text in self._by_text:
            return kind == "name"
        known = [self._by_lower_case.get(word.lower(), "") for word in _WORD_OF_A_NAME.findall(text)]
        return bool(known) and all(kind_of(placeholder) == "name" for placeholder in known)

    def _one(self, text: str, kind: str) -> str:
        if text in self.texts:
            return text
        if kind in _CASELESS and text not in self._by_text and (shared := self._by_lower_case.get(text.lower())):
            self._by_text[text] = shared
        if self._secret and text not in self._by_text:
            self._add(f"{kind.title()}_{_keyed(self._secret, text)}", text)
        while text not in self._by_text:
            self._issued[kind] += 1
            placeholder = f"{kind.title()}_{_letters(self._issued[kind])}"
            if placeholder not in self.texts and placeholder not in self._reserved and not self._in_schema(placeholder):
                self._add(placeholder, text)
        return self._by_text[text]

    def _add(self, placeholder: str, text: str) -> None:
        self.texts[placeholder] = text
        self._by_text[text] = placeholder
        if kind_of(placeholder) in _CASELESS and not self._secret:
            self._by_lower_case.setdefault(text.lower(), placeholder)
        if first := WORD.search(text):
            self._by_first_token.setdefault(first[0].lower(), []).append((text, first.start()))
