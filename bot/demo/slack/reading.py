"""What a message means to the people who get it."""

import re
from collections.abc import Iterator

from bot.demo.slack.blocks import nodes
from bot.demo.slack.workspace import Json

_MENTION = re.compile(r"<(?:@|!subteam\^|!(?=here|channel|everyone))(\w+)(?:\|[^>]*)?>")
_BARE_MENTION = re.compile(r"(?<![\w<])@(here|channel|everyone)\b")


def text_of(message: Json) -> str:
    """The words on the screen: those of the blocks if there are any, a paragraph or cell to a line."""
    if not message.get("blocks"):
        return _decoded(message["text"])
    pieces = []
    for node in nodes(message["blocks"]):
        kind = node.get("type", "")
        if kind == "user":
            pieces.append(f"<@{node['user_id']}>")
        elif kind in ("text", "link"):
            pieces.append(node.get("text") or node["url"])
        elif kind == "data_visualization":
            pieces.append("\n" + node["title"])
        elif kind.startswith("rich_text_"):
            pieces.append("\n")
        elif isinstance(node.get("text"), str):
            pieces.append("\n" + (_decoded(node["text"]) if kind == "mrkdwn" else node["text"]))
    return "".join(pieces).strip()


def charts_of(message: Json) -> list[Json]:
    return [block["chart"] for block in message.get("blocks", ()) if block["type"] == "data_visualization"]


def buttons_of(message: Json) -> dict[str, Json]:
    """By label. Of several with one label, the last."""
    return {action["text"]["text"]: action for action in actions_of(message)}


def actions_of(message: Json) -> Iterator[Json]:
    """Each button, as the action that pressing it sends."""
    for block in message.get("blocks", ()):
        for node in nodes(block):
            if node.get("type") in ("button", "feedback_buttons"):
                ids = {"type": node["type"], "block_id": block["block_id"], "action_id": node.get("action_id", "")}
                for face in [node] if "text" in node else [node["positive_button"], node["negative_button"]]:
                    yield ids | {key: face[key] for key in ("text", "value") if key in face}


def notified_by(message: Json) -> set[str]:
    """Ids of the users and groups that Slack would notify, and `here`, `channel` or `everyone`."""
    found = set(_MENTION.findall(message["text"]))
    for node in nodes(message.get("blocks")):
        if node.get("type") in ("mrkdwn", "markdown"):
            found.update(_MENTION.findall(node["text"]))
            if not node.get("verbatim"):
                found.update(_BARE_MENTION.findall(node["text"]))
        found.update(node[key] for key in ("user_id", "usergroup_id", "range") if key in node)
    return found


def _decoded(text: str) -> str:
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
