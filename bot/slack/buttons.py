"""Buttons and their text boxes, there and back. All that a press needs travels in the button itself."""

import json

from bot.presentation.text import length, line, straightened
from bot.slack.api import Json
from workers.chat import Button, Press

TEXT_BOX = "text_box"
"""The id of the modal, of its one block and of that block's input."""

_VALUE_CHARACTERS = 2000


def plain_text(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}


def element(button: Button, position: int) -> Json:
    # Action ids must differ within a block, and several buttons may share an action.
    action_id, value = f"{button.action}:{position}", button.value
    if button.asks:
        action_id += "?"
        value = json.dumps([button.value, button.asks, button.prefill], ensure_ascii=False)
        if length(value) > _VALUE_CHARACTERS:
            value = json.dumps([button.value, button.asks, ""], ensure_ascii=False)
    shown = {"type": "button", "action_id": action_id, "text": plain_text(button.label)}
    return shown | {"value": value} if value else shown


def pressed(action: Json) -> Button:
    """The button that `element` was given."""
    name, _, position = action["action_id"].rpartition(":")
    value, asks, prefill = json.loads(action["value"]) if position.endswith("?") else (action.get("value", ""), "", "")
    label = action.get("text", {}).get("text", "")
    return Button(label=label, action=name or position, value=value, asks=asks, prefill=prefill)


def text_box(button: Button, press: Press) -> Json:
    """The modal that a button with `asks` opens. It carries the press until it is submitted."""
    box = {"type": "plain_text_input", "action_id": TEXT_BOX, "multiline": True, "max_length": 3000}
    if button.prefill:
        box["initial_value"] = button.prefill
    return {
        "type": "modal",
        "callback_id": TEXT_BOX,
        "private_metadata": press.model_dump_json(),
        "title": plain_text(line(button.label, 24) or "Askrow"),
        "submit": plain_text("Send"),
        "close": plain_text("Cancel"),
        "blocks": [
            {"type": "input", "block_id": TEXT_BOX, "optional": True, "label": plain_text(button.asks), "element": box}
        ],
    }


def submitted(view: Json) -> Press:
    text = view["state"]["values"].get(TEXT_BOX, {}).get(TEXT_BOX, {}).get("value") or ""
    return Press.model_validate_json(view["private_metadata"]).model_copy(update={"text": straightened(text)})
