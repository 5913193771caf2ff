"""How the parts of an investigation's report are told apart, in any language and in plain text."""

from agent.core.answer import Part, Role

_MARKS: dict[Role, str] = {"": "", "point": "• ", "reason": "   ↳ ", "check": "✓ ", "caveat": "⚠ "}


def as_line(part: Part) -> str:
    return _MARKS[part.role] + part.text
