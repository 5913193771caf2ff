"""The app package that an organisation uploads to Teams: a manifest and two icons in a zip file."""

import io
import json
import struct
import zipfile
import zlib
from typing import Any

from bot.teams.settings import require_id

_ACCENT = "#0b4f79"
_PERMISSIONS = ("ChannelMessage.Read.Group", "ChannelMember.Read.Group")
"""To hear a follow-up that has no mention, and to look up who asks in a private or shared channel."""
_ROWS = ((0.28, 0.74), (0.45, 0.60), (0.62, 0.68))
"""The icon is three table rows: the top and the right end of each, as parts of its side."""


def package(client_id: str, url: str) -> bytes:
    require_id(client_id, "CLIENT_ID")
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(_manifest(client_id, url), indent=2))
        archive.writestr("color.png", _icon(192, bytes.fromhex(_ACCENT[1:] + "ff")))
        archive.writestr("outline.png", _icon(32, bytes(4)))
    return file.getvalue()


def _manifest(client_id: str, url: str) -> dict[str, Any]:
    scopes = ["personal", "team", "groupChat"]
    commands = [
        {"title": "help", "description": "What you can ask, with questions to try"},
        {"title": "sql", "description": "Run a query of your own"},
        {"title": "schedules", "description": "List and cancel your reports and alerts"},
    ]
    return {
        "$schema": "https://developer.microsoft.com/json-schemas/teams/v1.25/MicrosoftTeams.schema.json",
        "manifestVersion": "1.25",
        "version": "1.1.0",
        "id": client_id,
        "developer": {"name": "Askrow", "websiteUrl": url, "privacyUrl": url, "termsOfUseUrl": url},
        "name": {"short": "Askrow", "full": "Askrow: ask your database"},
        "description": {
            "short": "Ask your company's database a question",
            "full": "Ask your company's database a question in plain words and get a checked answer in the thread.",
        },
        "icons": {"color": "color.png", "outline": "outline.png"},
        "accentColor": _ACCENT,
        "bots": [
            {
                "botId": client_id,
                "scopes": scopes,
                "supportsFiles": True,
                "isNotificationOnly": False,
                "commandLists": [{"scopes": scopes, "commands": commands}],
            }
        ],
        "supportsChannelFeatures": "tier1",  # It may be added to private and shared channels.
        # Permissions need this. Teams ignores `resource`.
        "webApplicationInfo": {"id": client_id, "resource": f"api://botid-{client_id}"},
        "authorization": {
            "permissions": {"resourceSpecific": [{"name": name, "type": "Application"} for name in _PERMISSIONS]}
        },
    }


def _icon(side: int, background: bytes) -> bytes:
    def pixel(x: float, y: float) -> bytes:
        on_row = any(top <= y < top + 0.1 and 0.26 <= x < end for top, end in _ROWS)
        return b"\xff" * 4 if on_row else background

    def chunk(kind: bytes, content: bytes) -> bytes:
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    lines = (b"\0" + b"".join(pixel(x / side, y / side) for x in range(side)) for y in range(side))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"".join(lines))) + chunk(b"IEND", b"")
