"""The checks on what an app puts in a message, and on where it puts it."""

import json
import re
import secrets
from collections.abc import Collection
from typing import Any

from bot.demo.slack.blocks import check_blocks
from bot.demo.slack.workspace import Channel, Json, Refusal, Workspace

# Slack has a cap but does not publish it. This one leaves room for ids and little else.
_METADATA_CHARACTERS = 4000


def structured(value: Any, error: str) -> Any:
    """An argument that is JSON, which a form carries as text."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise Refusal(error) from None


def is_true(value: object) -> bool:
    return value in (True, "1", "true", "True")


def with_ids(blocks: list[Json]) -> list[Json]:
    """Slack names the blocks that came with no id."""
    return [{"block_id": secrets.token_hex(3), **block} for block in blocks]


def content_of(arguments: Json) -> Json:
    """The text, blocks and metadata of a post or an update."""
    text, blocks = arguments.get("text") or "", structured(arguments.get("blocks"), "invalid_blocks_format")
    if not isinstance(text, str):
        raise Refusal("invalid_arguments", "text must be a string")
    if arguments.get("markdown_text"):
        if text or blocks:
            raise Refusal("markdown_text_conflict")
        blocks = [{"type": "markdown", "text": arguments["markdown_text"]}]
    if not text and not blocks:
        raise Refusal("no_text")
    content: Json = {"text": text[:40_000]}
    if blocks:
        check_blocks(blocks)
        content["blocks"] = with_ids(blocks)
    if (metadata := structured(arguments.get("metadata"), "invalid_metadata_format")) is not None:
        content["metadata"] = _checked_metadata(metadata)
    return content


def _checked_metadata(metadata: Any) -> Json:
    if not isinstance(metadata, dict):
        raise Refusal("invalid_metadata_format")
    named = re.fullmatch(r"\w{1,255}", str(metadata.get("event_type", "")))
    if metadata and not (named and isinstance(metadata.get("event_payload"), dict)):
        raise Refusal("invalid_metadata_schema")
    if len(json.dumps(metadata)) > _METADATA_CHARACTERS:
        raise Refusal("metadata_too_large")
    return metadata


def visible_channel(workspace: Workspace, key: object) -> Channel:
    channel = workspace.channels.get(str(key))
    if not channel or (channel.kind != "channel" and not channel.joined):
        raise Refusal("channel_not_found")
    return channel


def writable_channel(workspace: Workspace, key: object, scopes: Collection[str] = ()) -> Channel:
    channel = visible_channel(workspace, key)
    if channel.archived:
        raise Refusal("is_archived")
    if not channel.joined and "chat:write.public" not in scopes:
        raise Refusal("not_in_channel")
    return channel
