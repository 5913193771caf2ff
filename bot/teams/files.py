"""Files in Teams: the bot offers one in a personal chat, and puts it in the person's OneDrive if they accept."""

import base64
import secrets
import zlib
from urllib.parse import urlsplit

import httpx
from microsoft_teams.api.models.file import FileUploadInfo
from redis import Redis

from bot.addresses import is_private_line
from bot.presentation.attachments import Attachment
from bot.teams.api import Json, TeamsApi
from bot.teams.cards import forms
from bot.teams.login import TIMEOUT_SECONDS
from workers.chat import Place, Reply
from workers.redis.connection import reaching_redis
from workers.redis.keys import key

OFFER_SECONDS = 3600

_PIECE_BYTES = 32 * 320 * 1024
"""OneDrive takes a file in pieces that are multiples of 320 KiB."""
_EXPIRED = "That offer has expired. Press CSV under the answer for a new one."
_FAILED = "I couldn't put the file in your OneDrive. Press CSV under the answer to try again."


class Files:
    def __init__(self, api: TeamsApi, client: Redis) -> None:
        self._api = api
        self._client = client

    def offer(self, place: Place, user: str, file: Attachment) -> None:
        offer = secrets.token_hex(16)
        self._client.set(self._key(user, offer), base64.b64encode(zlib.compress(file.content, 1)), ex=OFFER_SECONDS)
        consent = {"description": file.title, "sizeInBytes": len(file.content)}
        consent |= {"acceptContext": {"offer": offer}, "declineContext": {"offer": offer}}
        self._api.send(place, _card("consent", consent, name=file.filename))

    def decline(self, user: str, offer: str) -> None:
        with reaching_redis():
            self._client.delete(self._key(user, offer))

    def deliver(self, place: Place, user: str, offer: str, target: FileUploadInfo) -> None:
        with reaching_redis():
            # Left empty rather than deleted, so that a second delivery of the click is told from an expired offer.
            packed = self._client.set(self._key(user, offer), "", xx=True, get=True, keepttl=True)
        if packed == "":
            return
        if not isinstance(packed, str):
            self._api.send(place, next(forms(Reply(text=_EXPIRED))))
        elif self._upload(target.upload_url or "", zlib.decompress(base64.b64decode(packed))):
            info = {"uniqueId": target.unique_id, "fileType": target.file_type}
            self._api.send(place, _card("info", info, name=target.name, contentUrl=target.content_url))
        else:
            self._api.send(place, next(forms(Reply(text=_FAILED))))

    def _upload(self, url: str, content: bytes) -> bool:
        # The address comes by way of the person's client, so it is not taken on trust.
        onedrive = is_private_line(url) and (urlsplit(url).hostname or "").endswith(".sharepoint.com")
        if not (onedrive or self._api.settings.serves(url)):
            return False
        try:
            with httpx.Client(timeout=TIMEOUT_SECONDS) as http:
                for start in range(0, len(content), _PIECE_BYTES):
                    piece = content[start : start + _PIECE_BYTES]
                    span = f"bytes {start}-{start + len(piece) - 1}/{len(content)}"
                    http.put(url, content=piece, headers={"Content-Range": span}).raise_for_status()
        except (httpx.HTTPError, httpx.InvalidURL):
            return False
        return True

    def _key(self, user: str, offer: str) -> str:
        return key(self._client, f"teams:offer:1:{user}:{offer}")


def _card(kind: str, content: Json, **fields: str | None) -> Json:
    content_type = f"application/vnd.microsoft.teams.card.file.{kind}"
    return {"attachments": [{"contentType": content_type, "content": content, **fields}]}
