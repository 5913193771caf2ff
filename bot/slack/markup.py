"""Slack's message markup: read into plain text, and kept out of what the bot writes."""

import re
from collections.abc import Mapping

from bot.presentation.text import clip, length, straightened

_TAG = re.compile(r"<(?P<target>[^<>|\s][^<>|]*)(?:\|(?P<label>[^<>]*))?>")
_LINK = re.compile(r"(?i)(?:https?://|mailto:|tel:)\S+")
_CROWDS = ("!subteam^", "!here", "!channel", "!everyone")


def mentioned(text: str) -> set[str]:
    """The ids of the users that a message mentions, and the tags of its groups."""
    targets = (tag["target"] for tag in _TAG.finditer(text))
    return {target.removeprefix("@") for target in targets if target.startswith(("@", *_CROWDS))}


def typed(text: str, bot: str, names: Mapping[str, str]) -> str:
    """What the person typed, without their mention of the bot. `names` are of the others that they mention."""
    text = re.sub(rf" ?<@{re.escape(bot)}(\|[^<>]*)?>[:,]?", "", text)
    text = _TAG.sub(lambda tag: _unwrapped(tag, names), text)
    return straightened(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))


def _unwrapped(tag: re.Match[str], names: Mapping[str, str]) -> str:
    target, label = tag["target"], tag["label"]
    if target[0] in "@#":
        return target[0] + (escape(names.get(target[1:], "")) or label or target[1:])
    if target[0] == "!":
        return label or "@" + target[1:]
    if _LINK.fullmatch(target):
        return label or target.removeprefix("mailto:")
    return tag[0]


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def escape_within(text: str, limit: int) -> str:
    """Cut before escaping, so that no entity is cut in half."""
    room = limit
    while length(escaped := escape(clip(text, room))) > limit:
        room = room * limit // length(escaped)
    return escaped
