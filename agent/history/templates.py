"""SQL with Jinja in it, as dbt and BI tools keep it. It is read, never rendered."""

import re
from typing import Literal

from agent.history.statements import BLANK

_TAG = re.compile(
    r"\{#(?P<comment>.*?)#\}|\{%[-+]?\s*(?P<block>.*?)[-+]?%\}|'?\{\{-?\s*(?P<value>.*?)-?\}\}'?", re.DOTALL
)
_NAMED = re.compile(r"(ref|source)\s*\((.*)\)\s*", re.DOTALL)
_ARGUMENT = re.compile(r"""(?:^|,)\s*["']([^"']+)["']""")
_OPTIONAL = re.compile(r"\[\[(?=[^\]]*\{\{).*?\]\]", re.DOTALL)
_LEFT_OUT = re.compile(r"if\s+is_incremental\s*\(|(?:macro|test|docs|call|materialization)\b|set\s+\w+\s*$")


def untemplated(text: str) -> tuple[str, bool]:
    """The SQL, and whether a macro or a loop left a gap in it. Of an `if`, the first branch is taken."""
    if not re.search(r"\{[{%#]", text):
        return text, False
    text = _OPTIONAL.sub("", text)
    kept, start, gaps = [], 0, False
    branches: list[Literal["taken", "not yet", "past"]] = []
    for tag in _TAG.finditer(text):
        taken = all(branch == "taken" for branch in branches)
        kept.append(text[start : tag.start()] * taken)
        start, block = tag.end(), tag["block"]
        if block is None:
            sql, gap = _value(tag)
            kept.append(sql * taken)
            gaps |= gap and taken
        elif _LEFT_OUT.match(block) or re.match(r"(?:if|for|snapshot)\b", block):
            branches.append("not yet" if _LEFT_OUT.match(block) else "taken")
            gaps |= block.startswith("for") and taken
        elif branches and block.startswith("end"):
            branches.pop()
        elif branches and block.startswith("el"):
            branches[-1] = "taken" if branches[-1] == "not yet" else "past"
    return "".join(kept) + text[start:], gaps


def _value(tag: re.Match[str]) -> tuple[str, bool]:
    if tag["comment"] is not None:
        return f"/* {tag['comment'].replace('*/', '')} */", False
    opens, closes = tag[0].startswith("'"), tag[0].endswith("'")
    value = tag["value"]
    if opens != closes:  # Inside a longer string.
        return "'" * opens + "?" + "'" * closes, False
    if value.startswith("config"):
        return "", False
    if (named := _NAMED.fullmatch(value)) and (names := _ARGUMENT.findall(named[2])):
        return ".".join(names[-2:]) if named[1] == "source" else names[-1], False
    return BLANK, "(" in value and not re.match(r"(?:env_)?var\s*\(", value)
