"""Keeps known secrets out of text that others wrote, such as a driver's error."""

import re
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

_DISTINCT = 8
"""A shorter secret may be an ordinary word, and hiding that everywhere would give it away."""

_known: set[str] = set()


def remember(secrets: Iterable[str]) -> None:
    """From now on, `without_secrets` hides these in this process."""
    _known.update(form for secret in secrets for form in _forms(secret) if len(form) >= _DISTINCT)


def without_secrets(text: str, also: Iterable[str] = ()) -> str:
    """`also` are hidden however short they are, where they stand as words."""
    for secret in sorted(_known.copy(), key=len, reverse=True):
        text = text.replace(secret, "***")
    for secret in sorted({form for one in also for form in _forms(one) if form}, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return text


def _forms(secret: str) -> set[str]:
    """As it is, as URLs and Python quote it, and each line of a key."""
    return {secret, quote(secret, safe=""), quote_plus(secret), repr(secret)[1:-1], *secret.strip().splitlines()}
