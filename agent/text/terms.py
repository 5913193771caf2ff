"""The words of questions and of schemas, reduced so that they can be compared."""

import re
from collections.abc import Container
from functools import lru_cache

from anyascii import anyascii
from snowballstemmer.english_stemmer import EnglishStemmer

from agent.text.stop_words import SEARCH_STOP_WORDS
from agent.text.words import ascii_words, words

# "In descending order", "the number of" and "last month" would else match orders, numbers and last names.
_HOW_TO_ANSWER = re.compile(
    r"\b(?:(?:ascending|descending|alphabetical|reverse|lexicographical) order|(?:order|sort|group)(?:ed)? by"
    r"|in (?:the )?order (?:of|to)|(?:total )?(?:number|count)s? of|^return"
    r"|(?:last|first)(?=(?: \w+)? (?:year|quarter|month|week|day)s?\b))\b",
    re.IGNORECASE,
)
_IRREGULAR = {
    "people": "person", "children": "child", "sold": "sale", "sell": "sale", "sells": "sale", "selling": "sale",
    "bought": "buy", "paid": "pay", "spent": "spend", "born": "birth", "spoken": "speak", "taught": "teach",
    "qty": "quantity", "amt": "amount", "dept": "department", "acct": "account", "txn": "transaction",
    "mgr": "manager", "pct": "percent", "emp": "employee", "dob": "birth",
}  # fmt: skip
_ALIKE = (
    "employee staff worker personnel headcount colleague",
    "customer client buyer shopper",
    "vendor supplier",
    "product item article goods merchandise sku",
    "sale revenue turnover",
    "purchase buy procurement",
    "salary pay wage earn compensation",
    "inventory stock",
    "user member",
    "store shop branch outlet",
    "invoice bill",
    "discount promotion offer coupon",
    "region territory",
    "country nation",
    "city town",
    "film movie",
    "song track",
    "car vehicle",
    "category genre",
    "ticket issue case",
    "company organization organisation",
    "job role position",
    "manager head boss supervisor",
    "quantity unit",
    "candidate applicant",
    "age old oldest young youngest birth",
)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads cannot share one.
    return str(EnglishStemmer().stemWord(_IRREGULAR.get(word, word)))


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning, each once."""
    kept = (word for word in ascii_words(text) if word not in SEARCH_STOP_WORDS and len(word) > 1)
    return list(dict.fromkeys(map(stem, kept)))


def question_terms(text: str) -> list[str]:
    return terms(_HOW_TO_ANSWER.sub(" ", text))


def name_terms(name: str, known: Container[str]) -> list[str]:
    """Like `terms`, but a run-together word such as `orderdate` is split where its parts are `known` stems."""
    parts = (part for word in words(anyascii(name)) for part in _split(word, known) or [word])
    return terms(" ".join(parts))


def _split(word: str, known: Container[str], depth: int = 3) -> list[str] | None:
    if not 6 <= len(word) <= 40 or not depth:
        return None
    for cut in range(len(word) - 2, 2, -1):
        head, tail = word[:cut], word[cut:]
        if head in known or head.removesuffix("s") in known or head.removesuffix("e") in known:
            if tail == "id" or (len(tail) > 3 and stem(tail) in known):
                return [head, tail]
            if rest := _split(tail, known, depth - 1):
                return [head, *rest]
    return None


def alike(term: str) -> tuple[str, ...]:
    """Other stems that businesses use for the same thing."""
    return _synonyms().get(term, ())


@lru_cache(maxsize=1)
def _synonyms() -> dict[str, tuple[str, ...]]:
    groups = [terms(group) for group in _ALIKE]
    return {term: tuple(other for other in group if other != term) for group in groups for term in group}
