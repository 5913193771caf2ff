"""The methods of Slack's Web API that an app like Askrow calls. Each runs with the workspace locked."""

import mimetypes
import time
from collections.abc import Callable, Iterable
from typing import Any

from bot.demo.slack.blocks import check_prompts, check_view
from bot.demo.slack.content import content_of, is_true, structured, visible_channel, with_ids, writable_channel
from bot.demo.slack.workspace import (
    APP,
    BOT,
    BOT_USER,
    ORGANISATION,
    TEAM,
    File,
    Json,
    Modal,
    Refusal,
    Status,
    Workspace,
)

_RESPONSE_URL_SECONDS = 30 * 60
_RESPONSE_URL_USES = 5
_BY_WORKSPACE = ("usergroups.list", "usergroups.users.list", "users.conversations")
_STATUS_SECONDS, _SESSION_SECONDS = 120, 3600


class WebApi:
    def __init__(self, workspace: Workspace, scopes: set[str], url: str, trigger_seconds: float) -> None:
        self._workspace = workspace
        self._scopes = scopes
        self._url = url
        self._trigger_seconds = trigger_seconds
        # Those with no scope here need one that depends on the kind of channel, or none.
        self._methods: dict[str, tuple[str, Callable[[Json], Json]]] = {
            "auth.test": ("", self._auth_test),
            "auth.teams.list": ("", lambda arguments: {"teams": [{"id": TEAM, "name": "Example"}]}),
            "agents.sessions.setStatus": ("assistant:write", self._set_session),
            "assistant.threads.setStatus": ("chat:write", self._set_status),
            "assistant.threads.setSuggestedPrompts": ("assistant:write", self._set_prompts),
            "chat.postMessage": ("chat:write", self._post),
            "chat.postEphemeral": ("chat:write", self._post_ephemeral),
            "chat.update": ("chat:write", self._update),
            "chat.delete": ("chat:write", self._delete),
            "conversations.info": ("", self._channel_info),
            "conversations.history": ("", self._history),
            "conversations.replies": ("", self._replies),
            "conversations.open": ("im:write", self._open_direct),
            "users.info": ("users:read", self._user_info),
            "users.lookupByEmail": ("users:read.email", self._user_by_email),
            "users.conversations": ("channels:read", self._user_channels),
            "usergroups.list": ("usergroups:read", self._groups),
            "usergroups.users.list": ("usergroups:read", self._group_members),
            "reactions.add": ("reactions:write", self._react),
            "files.getUploadURLExternal": ("files:write", self._begin_upload),
            "files.completeUploadExternal": ("files:write", self._complete_upload),
            "views.open": ("", self._open_modal),
            "views.publish": ("", self._publish_home),
        }

    def call(self, method: str, arguments: Json) -> Json:
        if method not in self._methods:
            raise Refusal("unknown_method", req_method=method)
        scope, run = self._methods[method]
        self._need(scope)
        if self._workspace.organisation_wide and method in _BY_WORKSPACE and arguments.get("team_id") != TEAM:
            raise Refusal("missing_argument", "team_id must name a workspace")
        return {"ok": True, **run(arguments)}

    def upload(self, key: str, content: bytes) -> None:
        """The POST to an `upload_url`."""
        file = self._workspace.files.get(key)
        if not file or file.completed:
            raise Refusal("file_not_found")
        if len(content) != file.length:
            raise Refusal("invalid_arguments", f"got {len(content)} bytes, not the {file.length} announced")
        file.content = content

    def respond(self, key: str, arguments: Json) -> None:
        """The POST to a `response_url`."""
        workspace = self._workspace
        url = workspace.response_urls.get(key)
        if not url or time.monotonic() - url.issued > _RESPONSE_URL_SECONDS:
            raise Refusal("expired_url")
        if url.uses >= _RESPONSE_URL_USES:
            raise Refusal("used_url")
        url.uses += 1
        original = workspace.messages.get(url.message) or workspace.ephemerals.get(url.message)
        if original and is_true(arguments.get("delete_original")):
            if not workspace.ephemerals.pop(url.message, None):
                workspace.remove(original)
            workspace.changed()
        # An answer to a click replaces the clicked message unless it says otherwise.
        elif original and is_true(arguments.get("replace_original", True)):
            self._replace(original, content_of(arguments))
        elif arguments.get("response_type") == "in_channel":
            workspace.add(url.channel, BOT_USER, content_of(arguments), arguments.get("thread_ts"))
        else:
            workspace.whisper(url.channel, url.user, content_of(arguments), arguments.get("thread_ts"))

    def _need(self, scope: str) -> None:
        if scope and scope not in self._scopes:
            raise Refusal("missing_scope", needed=scope, provided=",".join(sorted(self._scopes)))

    def _auth_test(self, arguments: Json) -> Json:
        ids: Json = {"team_id": TEAM, "user_id": BOT_USER, "bot_id": BOT}
        if self._workspace.organisation_wide:
            ids |= {"team_id": ORGANISATION, "enterprise_id": ORGANISATION, "is_enterprise_install": True}
        return {"url": f"{self._url}/", "team": "Example", "user": "askrow", "is_enterprise_install": False, **ids}

    def _post(self, arguments: Json) -> Json:
        key = str(arguments.get("channel"))
        if key in self._workspace.users:
            key = self._workspace.direct(key).id
        channel = writable_channel(self._workspace, key, self._scopes)
        message = self._workspace.add(channel.id, BOT_USER, content_of(arguments), arguments.get("thread_ts"))
        return {"channel": channel.id, "ts": message["ts"], "message": on_the_wire(message)}

    def _post_ephemeral(self, arguments: Json) -> Json:
        channel, user = writable_channel(self._workspace, arguments.get("channel")), str(arguments.get("user"))
        if user not in (self._workspace.users if channel.members is None else channel.members):
            raise Refusal("user_not_in_channel")
        message = self._workspace.whisper(channel.id, user, content_of(arguments), arguments.get("thread_ts"))
        return {"message_ts": message["ts"]}

    def _message(self, channel: object, ts: object, not_ours: str = "") -> Json:
        message = self._workspace.find(writable_channel(self._workspace, channel).id, ts)
        if not message:
            raise Refusal("message_not_found")
        if not_ours and message.get("bot_id") != BOT:
            raise Refusal(not_ours)
        return message

    def _update(self, arguments: Json) -> Json:
        message = self._message(arguments.get("channel"), arguments.get("ts"), "cant_update_message")
        content = content_of(arguments)
        if len(content["text"]) > 4000:
            raise Refusal("msg_too_long")
        self._replace(message, content)
        return {key: message[key] for key in ("channel", "ts", "text")} | {"message": on_the_wire(message)}

    def _replace(self, message: Json, content: Json) -> None:
        message.pop("blocks", None)
        message |= content | {"edited": {"user": BOT_USER, "ts": self._workspace.new_ts()}}
        if not message.get("metadata"):
            message.pop("metadata", None)
        self._workspace.changed()

    def _delete(self, arguments: Json) -> Json:
        message = self._message(arguments.get("channel"), arguments.get("ts"), "cant_delete_message")
        self._workspace.remove(message)
        return {"channel": message["channel"], "ts": message["ts"]}

    def _set_status(self, arguments: Json) -> Json:
        if not isinstance(text := arguments.get("status"), str):
            raise Refusal("invalid_arguments", "status must be a string")
        return self._show(arguments, Status(text, time.monotonic() + _STATUS_SECONDS) if text else None)

    def _set_session(self, arguments: Json) -> Json:
        if arguments.get("status") not in ("active", "processing", "suspended", "closed"):
            raise Refusal("invalid_arguments", "status is none of a session's")
        if len(arguments.get("title", "")) > 200:
            raise Refusal("invalid_arguments", "title must be at most 200 characters")
        working = Status("is working…", time.monotonic() + _SESSION_SECONDS, stoppable=True)
        return self._show(arguments, working if arguments["status"] == "processing" else None)

    def _show(self, arguments: Json, status: Status | None) -> Json:
        channel = writable_channel(self._workspace, arguments.get("channel_id"))
        if not (parent := self._workspace.find(channel.id, arguments.get("thread_ts"))):
            raise Refusal("invalid_thread_ts")
        self._workspace.statuses.pop(parent["ts"], None)
        if status:
            self._workspace.statuses[parent["ts"]] = status
        self._workspace.changed()
        return {}

    def _set_prompts(self, arguments: Json) -> Json:
        channel = writable_channel(self._workspace, arguments.get("channel_id"))
        prompts = structured(arguments.get("prompts"), "invalid_arguments")
        if not channel.direct_with:
            raise Refusal("channel_not_found")
        check_prompts(prompts)
        self._workspace.prompts[channel.id] = prompts
        self._workspace.changed()
        return {}

    def _channel_info(self, arguments: Json) -> Json:
        channel = visible_channel(self._workspace, arguments.get("channel"))
        self._need(channel.scope("read"))
        info: Json = {"id": channel.id, "is_im": channel.kind == "im", "is_archived": channel.archived}
        if channel.direct_with:
            outsider = self._workspace.users[channel.direct_with].outsider
            return {"channel": info | {"user": channel.direct_with, "is_ext_shared": outsider}}
        info |= {"name": channel.name, "is_channel": True, "is_private": channel.private, "is_member": channel.joined}
        info |= {"is_shared": channel.shared, "is_ext_shared": channel.shared}
        return {"channel": info | dict.fromkeys(("is_mpim", "is_org_shared", "is_pending_ext_shared"), False)}

    def _readable(self, arguments: Json) -> str:
        channel = visible_channel(self._workspace, arguments.get("channel"))
        self._need(channel.scope("history"))
        if not channel.joined:
            raise Refusal("not_in_channel")
        return channel.id

    def _history(self, arguments: Json) -> Json:
        channel = self._readable(arguments)
        newest_first = reversed(self._workspace.messages.values())
        return _page(
            (one for one in newest_first if one["channel"] == channel and one.get("thread_ts", one["ts"]) == one["ts"]),
            arguments,
        )

    def _replies(self, arguments: Json) -> Json:
        parent = self._workspace.find(self._readable(arguments), arguments.get("ts"))
        if not parent:
            raise Refusal("thread_not_found")
        return _page([parent, *self._workspace.replies.get(parent["ts"], ())], arguments)

    def _open_direct(self, arguments: Json) -> Json:
        if (user := str(arguments.get("users"))) not in self._workspace.users:
            raise Refusal("user_not_found")
        if self._workspace.users[user].deleted:
            raise Refusal("user_disabled")
        return {"channel": {"id": self._workspace.direct(user).id}}

    def _user_info(self, arguments: Json) -> Json:
        user = self._workspace.users.get(str(arguments.get("user")))
        if not user:
            raise Refusal("user_not_found")
        profile = {"real_name": user.name, "display_name": user.name, "team": user.team}
        if user.email and "users:read.email" in self._scopes and not user.outsider:
            profile["email"] = user.email
        info = {"id": user.id, "team_id": user.team, "name": user.handle, "real_name": user.name, "tz": user.time_zone}
        flags = {"is_restricted": user.guest, "is_ultra_restricted": False, "is_bot": user.bot}
        ours = self._workspace.organisation_wide and not user.outsider
        grid = {"enterprise_user": {"id": user.id, "enterprise_id": ORGANISATION}} if ours else {}
        return {"user": {**info, **flags, **grid, "deleted": user.deleted, "profile": profile}}

    def _user_by_email(self, arguments: Json) -> Json:
        """Slack finds neither those who are deactivated nor those of other organisations."""
        for user in self._workspace.users.values():
            if user.email.lower() == str(arguments.get("email")).lower() and not (user.deleted or user.outsider):
                return self._user_info({"user": user.id})
        raise Refusal("users_not_found")

    def _user_channels(self, arguments: Json) -> Json:
        """Of private channels, only those that the bot is in too."""
        theirs = [
            {"id": one.id, "name": one.name, "is_private": one.private}
            for one in self._workspace.channels.values()
            if not (one.direct_with or one.archived) and (one.joined or not one.private)
            if one.members is None or arguments.get("user") in one.members
        ]
        start = int(_number(arguments, "cursor", 0))
        end = start + min(int(_number(arguments, "limit", 100)), 999)
        return {"channels": theirs[start:end], "response_metadata": {"next_cursor": str(end) * (end < len(theirs))}}

    def _groups(self, arguments: Json) -> Json:
        listed = is_true(arguments.get("include_users"))
        return {
            "usergroups": [
                {"id": group.id, "team_id": TEAM, "handle": group.handle, "name": group.handle, "date_delete": 0}
                | ({"users": group.members} if listed else {})
                for group in self._workspace.groups.values()
            ]
        }

    def _group_members(self, arguments: Json) -> Json:
        if not (group := self._workspace.groups.get(str(arguments.get("usergroup")))):
            raise Refusal("no_such_subteam")
        return {"users": group.members}

    def _react(self, arguments: Json) -> Json:
        message, name = self._message(arguments.get("channel"), arguments.get("timestamp")), arguments.get("name")
        if not name or ":" in name:
            raise Refusal("invalid_name")
        if any(reaction["name"] == name for reaction in message.get("reactions", ())):
            raise Refusal("already_reacted")
        message.setdefault("reactions", []).append({"name": name, "users": [BOT_USER], "count": 1})
        self._workspace.changed()
        return {}

    def _begin_upload(self, arguments: Json) -> Json:
        length = _number(arguments, "length", 0)
        if not arguments.get("filename") or length < 1:
            raise Refusal("missing_argument")
        if arguments.get("snippet_type") and length > 1_000_000:
            raise Refusal("snippet_too_large")
        if length > 1_000_000_000:
            raise Refusal("file_upload_size_restricted")
        if len(alt_text := arguments.get("alt_txt", "")) > 1000:
            raise Refusal("alt_txt_too_large")
        file = File(self._workspace.new_id("F"), arguments["filename"], int(length), alt_text=alt_text)
        self._workspace.files[file.id] = file
        return {"file_id": file.id, "upload_url": f"{self._url}/upload/{file.id}"}

    def _complete_upload(self, arguments: Json) -> Json:
        wanted = structured(arguments.get("files"), "invalid_arguments")
        if not wanted or not isinstance(wanted, list) or not all(isinstance(one, dict) for one in wanted):
            raise Refusal("invalid_arguments", "files must list the uploads")
        files = [self._workspace.files.get(one.get("id")) for one in wanted]
        uploaded = [file for file in files if file and file.content is not None and not file.completed]
        if len(uploaded) < len(files):
            raise Refusal("file_not_found")
        channel = writable_channel(self._workspace, arguments["channel_id"]).id if arguments.get("channel_id") else ""
        for file, one in zip(uploaded, wanted, strict=True):
            file.completed, file.title = True, one.get("title") or file.name
            file.channel, file.thread = channel, arguments.get("thread_ts", "")
        shown = [
            {"id": file.id, "name": file.name, "title": file.title, "size": file.length, "alt_txt": file.alt_text}
            | {"mimetype": mimetypes.guess_type(file.name)[0] or "application/octet-stream"}
            for file in uploaded
        ]
        if channel:
            content = {"text": arguments.get("initial_comment", ""), "files": shown, "upload": True}
            self._workspace.add(channel, BOT_USER, content, arguments.get("thread_ts"))
        return {"files": [{"id": file.id, "title": file.title} for file in uploaded]}

    def _open_modal(self, arguments: Json) -> Json:
        key, view = str(arguments.get("trigger_id")), structured(arguments.get("view"), "invalid_arguments")
        if key not in self._workspace.triggers:
            raise Refusal("invalid_trigger_id")
        if not (trigger := self._workspace.triggers[key]):
            raise Refusal("exchanged_trigger_id")
        user, issued = trigger
        if time.monotonic() - issued > self._trigger_seconds:
            raise Refusal("expired_trigger_id")
        check_view(view)
        self._workspace.triggers[key] = None
        self._workspace.modals[user] = Modal(user, view := self._shown(view))
        return {"view": view}

    def _publish_home(self, arguments: Json) -> Json:
        user, view = str(arguments.get("user_id")), structured(arguments.get("view"), "invalid_arguments")
        if user not in self._workspace.users:
            raise Refusal("invalid_arguments", "user_id names nobody")
        check_view(view, "home")
        self._workspace.homes[user] = self._shown(view)
        return {"view": self._workspace.homes[user]}

    def _shown(self, view: Json) -> Json:
        self._workspace.changed()
        view = {"private_metadata": "", "callback_id": "", **view, "blocks": with_ids(view["blocks"])}
        return view | {"id": self._workspace.new_id("V"), "team_id": TEAM, "app_id": APP, "bot_id": BOT}


def on_the_wire(message: Json, all_metadata: bool = True) -> Json:
    """Slack's messages do not name their channel."""
    shown = {key: value for key, value in message.items() if key != "channel"}
    if shown.get("metadata") and not all_metadata:
        shown["metadata"] = {"event_type": shown["metadata"]["event_type"]}
    return shown


def _number(arguments: Json, key: str, default: float) -> float:
    value: Any = arguments.get(key)
    try:
        return float(value) if value else default
    except (TypeError, ValueError):
        raise Refusal("invalid_arguments", f"{key} must be a number") from None


def _page(messages: Iterable[Json], arguments: Json) -> Json:
    oldest, latest = _number(arguments, "oldest", 0), _number(arguments, "latest", float("inf"))
    ends = (oldest, latest) if is_true(arguments.get("inclusive")) else ()
    within = [one for one in messages if oldest < float(one["ts"]) < latest or float(one["ts"]) in ends]
    start = int(_number(arguments, "cursor", 0))
    end = start + min(int(_number(arguments, "limit", 100)), 1000)
    return {
        "messages": [on_the_wire(one, is_true(arguments.get("include_all_metadata"))) for one in within[start:end]],
        "has_more": end < len(within),
        "response_metadata": {"next_cursor": str(end) if end < len(within) else ""},
    }
