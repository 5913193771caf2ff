"""What Teams accepts in a message. Cards are held to the models in Microsoft's SDK, with no unknown field."""

import base64
import json
import re
import struct

from microsoft_teams import cards
from microsoft_teams.api import FileConsentCard, FileInfoCard

ADAPTIVE = "application/vnd.microsoft.card.adaptive"
CONSENT = "application/vnd.microsoft.teams.card.file.consent"
FILE = "application/vnd.microsoft.teams.card.file.info"

_MODELS = {
    model.model_fields["type"].default: model
    for model in vars(cards).values()
    if "type" in getattr(model, "model_fields", ()) and isinstance(model.model_fields["type"].default, str)
}
_PICTURE = re.compile(r"data:image/png;base64,([\w+/=]*)")


class Refusal(Exception):
    def __init__(self, status, code, detail=""):
        super().__init__(f"{status} {code} {detail}")
        self.status, self.code = status, code


def nodes(tree):
    """Every object of a message that is part of a card, in reading order."""
    if isinstance(tree, dict):
        yield tree
        tree = [branch for name, branch in tree.items() if name != "data"]
    if isinstance(tree, list):
        for branch in tree:
            yield from nodes(branch)


def check(activity, personal=False):
    payload = json.dumps(activity, ensure_ascii=False)
    if len(_PICTURE.sub("", payload).encode("utf-16-le")) > 80 * 1024:
        raise Refusal(413, "MessageSizeTooBig")
    attachments = activity.get("attachments", [])
    _require(len(attachments) + bool(activity.get("text")) == 1, "a message is text or one card")
    for picture in map(base64.b64decode, _PICTURE.findall(payload)):
        _require(max(struct.unpack(">II", picture[16:24])) <= 1024 and len(picture) <= 1e6, "picture too large")
    for attachment in attachments:
        if attachment["contentType"] == ADAPTIVE:
            _check_card(attachment["content"])
        else:
            _require(personal and attachment.get("name"), "files need a name and a personal chat")
            _check_model(
                {CONSENT: FileConsentCard, FILE: FileInfoCard}[attachment["contentType"]], attachment["content"]
            )


def _check_card(card):
    _require(card["type"] == "AdaptiveCard" and card["version"] <= "1.5", "not a card that Teams knows")
    typed = [node for node in nodes(card) if "type" in node]
    ids = [node["id"] for node in typed if "id" in node]
    _require(len(ids) == len(set(ids)), "an id is used twice")
    for node in typed:
        _require(node["type"] in _MODELS, f"unknown element {node['type']}")
        # Children are checked in their own turn, against their own models.
        children = ("body", "items", "inlines", "actions", "rows", "cells", "card", "selectAction")
        children += ("columns",) * (node["type"] == "ColumnSet")
        _check_model(_MODELS[node["type"]], {name: value for name, value in node.items() if name not in children})
        _require(all(_snake(name) in _MODELS[node["type"]].model_fields for name in node), f"bad field in {node}")
        _require(node["type"] != "ActionSet" or len(node["actions"]) <= 6, "Teams shows six actions in a set")
        if node["type"] == "Table":
            _require({len(row["cells"]) for row in node["rows"]} == {len(node["columns"])}, "ragged table")
            for column in node["columns"]:
                _check_model(cards.ColumnDefinition, column)


def _check_model(model, content):
    try:
        _require(not model.model_validate(content).model_extra, f"unknown field in {content}")
    except ValueError as error:
        raise Refusal(400, "BadSyntax", str(error)) from None


def _snake(name):
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def _require(condition, detail):
    if not condition:
        raise Refusal(400, "BadSyntax", detail)


def text_of(activity):
    """The words on the screen, a paragraph or cell to a line."""
    blocks = (node for node in nodes(activity.get("attachments")) if node.get("type") == "RichTextBlock")
    return activity.get("text") or "\n".join("".join(run["text"] for run in block["inlines"]) for block in blocks)


def buttons_of(activity):
    sets = (node for node in nodes(activity.get("attachments")) if node.get("type") == "ActionSet")
    return {action["title"]: action for each in sets for action in each["actions"]}


def pictures_of(activity):
    return [base64.b64decode(picture) for picture in _PICTURE.findall(json.dumps(activity))]
