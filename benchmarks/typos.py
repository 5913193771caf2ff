"""Seeded slips of the finger in the names that a question asks about."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import sqlglot
from sqlglot import TokenType

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


@dataclass(frozen=True)
class Typo:
    question: str
    name: str
    """As the SQL spells it."""
    typed: str
    """As the question now spells it."""


def keys_beside(letter: str) -> str:
    for row in _KEYBOARD:
        if (at := row.find(letter.lower())) >= 0:
            keys = row[max(at - 1, 0) : at] + row[at + 1 : at + 2]
            return keys.upper() if letter.isupper() else keys
    return letter


def slip(word: str, chance: random.Random, instead: Callable[[str], str]) -> str:
    """One inner letter dropped, doubled, swapped with the next, or replaced by one of `instead(letter)`."""
    while True:
        at = chance.randrange(1, len(word) - 1)
        slips = ("", word[at] * 2, chance.choice(instead(word[at])))
        options = [word[:at] + text + word[at + 1 :] for text in slips]
        typed = chance.choice([*options, word[:at] + word[at + 1] + word[at] + word[at + 2 :]])
        if typed.lower() != word.lower():
            return typed


def typos(question: str, sql: str, seed: int, instead: Callable[[str], str] = keys_beside) -> Iterator[Typo]:
    """For each text that the SQL quotes and the question names, the question with a slip in its longest word."""
    for token in sqlglot.tokenize(sql, "sqlite"):
        quoted = token.token_type in (TokenType.STRING, TokenType.IDENTIFIER) and "%" not in token.text
        named = re.search(rf"(?i)\b{re.escape(token.text)}\b", question) if quoted else None
        if named and (words := re.findall(r"[^\W\d_]{5,}", named[0])):
            word = max(words, key=len)
            typed = slip(word, random.Random(f"{seed} {question}"), instead)
            if (changed := re.sub(rf"\b{word}\b", typed, question)) != question:
                yield Typo(changed, token.text, named[0].replace(word, typed))
