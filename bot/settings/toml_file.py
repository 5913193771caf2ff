"""Reading TOML that a person typed or pasted."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from agent.core.errors import SetupError
from agent.text.files import read_text

_MAX_BYTES = 2_000_000
_STRAIGHT = str.maketrans("“”„‘’", '"""\'\'')
# Comments and sound strings are matched too, so that nothing inside them is taken for a slip.
_TOKEN = re.compile(
    r"""
      (?P<sound> \#[^\n]* | "{3}(?:\\.|[^\\])*?"{3,5} | '{3}.*?'{3,5} | '[^'\n]*' )
    | "(?P<plain> (?:\\[^\n]|[^"\\\n])* )"(?=[^\S\n]*(?:[,\]}\#=.\n]|\Z))
    | [“”„]{3}(?P<long> .*? )[“”]{3}
    | ["“”„](?P<curly> (?:\\[^\n]|[^\\\n])*? )["“”](?=[^\S\n]*(?:[,\]}\#=.\n]|\Z))
    | ['‘’](?P<single> [^\n]*? )['‘’](?=[^\S\n]*(?:[,\]}\#=.\n]|\Z))
    | (?P<space> [\u00a0\u2000-\u200b\u202f\u3000] | (?m:^```\w*$) )
    """,
    re.VERBOSE | re.DOTALL,
)


def read_toml(path: Path) -> dict[str, Any]:
    """Curly quotes, no-break spaces, Markdown's fences and the backslashes of Windows paths are read as meant."""
    text = read_text(path, _MAX_BYTES)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        pass
    try:
        return tomllib.loads(_TOKEN.sub(_mended, text))
    except RecursionError:
        raise SetupError(f"{path} is not valid TOML: its brackets are nested too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        # The line itself is not shown, because it may hold a password.
        raise SetupError(f"{path} is not valid TOML: {error}. {_cure(str(error))}") from None


def quoted(text: str) -> str:
    """A TOML string."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _mended(token: re.Match[str]) -> str:
    content = token[token.lastgroup or 0]
    match token.lastgroup:
        case "plain":
            return _string(content)
        case "curly":
            # What curled the outer quotes curled those of any SQL inside as well.
            return _string(content.translate(_STRAIGHT))
        case "long":
            return f'"""{content.translate(_STRAIGHT)}"""'
        case "single":
            return quoted(content.translate(_STRAIGHT))
        case "space":
            return " "
    return content


def _string(content: str) -> str:
    """Backslashes that are not all escapes were meant as themselves."""
    try:
        tomllib.loads(f'key = "{content}"')
    except tomllib.TOMLDecodeError:
        return quoted(content)
    return f'"{content}"'


def _cure(complaint: str) -> str:
    if "twice" in complaint or "overwrite" in complaint:
        return "Give each table and key once."
    if "Invalid value" in complaint:
        return 'Put text in quotes, as in key = "text", and write true and false in lower case.'
    if "Illegal character" in complaint or "Unterminated" in complaint:
        return "Close the quotes on that line. If the text ends in a backslash, use 'single quotes'."
    return 'Each line is a [table], a key = "value" or a # comment.'
