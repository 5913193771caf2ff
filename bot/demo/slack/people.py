"""What people do in a workspace, turned into the payloads that Slack sends an app."""

import copy
import secrets
import time
import uuid

from bot.demo.slack.api import on_the_wire
from bot.demo.slack.content import content_of
from bot.demo.slack.delivery import Attempt, Delivery
from bot.demo.slack.reading import actions_of, buttons_of
from bot.demo.slack.workspace import APP, BOT_USER, TEAM, Channel, Group, Json, ResponseUrl, User, Workspace


class People:
    """Where `user` or `channel` is left out, it is `self.user`, and the thread's channel or else `self.channel`."""

    bot_user = BOT_USER
    team = TEAM

    def __init__(self, delivery: Delivery, scopes: set[str], url: str) -> None:
        self.workspace = Workspace()
        self.delivery = delivery
        self.scopes = scopes
        self.url = url
        self.user = self.add_user("Ana Lima", email="ana@example.com")
        self.channel = self.add_channel("data")

    def add_user(
        self, name: str, *, email: str = "", time_zone: str = "UTC", guest: bool = False, outsider: bool = False
    ) -> str:
        user = User(self.workspace.new_id("U"), name, email, time_zone=time_zone, guest=guest, outsider=outsider)
        with self.workspace.lock:
            self.workspace.users[user.id] = user
        return user.id

    def add_channel(self, name: str, *, private: bool = False, shared: bool = False, joined: bool = True) -> str:
        """`shared` is with another organisation. `joined` says that the bot is in it."""
        channel = Channel(self.workspace.new_id("C"), name, private, shared, joined)
        with self.workspace.lock:
            self.workspace.channels[channel.id] = channel
        return channel.id

    def add_group(self, handle: str, members: list[str]) -> str:
        group = Group(self.workspace.new_id("S"), handle, members)
        with self.workspace.lock:
            self.workspace.groups[group.id] = group
        return group.id

    def direct(self, user: str = "") -> str:
        """The channel of this person's direct messages with the bot."""
        with self.workspace.lock:
            return self.workspace.direct(user or self.user).id

    def ask(self, text: str, *, user: str = "", channel: str = "", thread: str = "", wait: bool = True) -> str:
        """Mention the bot before `text`, which is escaped as typed text is."""
        return self.say(f"<@{BOT_USER}> {escaped(text)}".strip(), user=user, channel=channel, thread=thread, wait=wait)

    def say(
        self, text: str, *, user: str = "", channel: str = "", thread: str = "", wait: bool = True, **fields: object
    ) -> str:
        """Post `text`, in Slack's wire form, and return its `ts`. `fields`, such as `subtype`, join the message."""
        with self.workspace.lock:
            channel = channel or (self.workspace.messages[thread]["channel"] if thread else self.channel)
            content = {"text": text, "client_msg_id": str(uuid.uuid4()), **fields}
            message = self.workspace.add(channel, user or self.user, content, thread)
            payloads = self._heard(channel, dict(message)) + self._mentioned(message)
            # Slack sends the two in either order.
            if len(self.workspace.messages) % 2:
                payloads.reverse()
        self._deliver(payloads, wait)
        return str(message["ts"])

    def edit(self, ts: str, text: str) -> None:
        with self.workspace.lock:
            message = self.workspace.messages[ts]
            before = on_the_wire(message)
            message |= {"text": text, "edited": {"user": message["user"], "ts": self.workspace.new_ts()}}
            self.workspace.changed()
            payloads = self._changed(message, before, subtype="message_changed", message=on_the_wire(message))
            payloads += self._mentioned(message)
        self._deliver(payloads)

    def delete(self, ts: str) -> None:
        with self.workspace.lock:
            message = self.workspace.messages[ts]
            before = on_the_wire(message)
            self.workspace.remove(message)
            if ts in self.workspace.messages:
                payloads = self._changed(message, before, subtype="message_changed", message=on_the_wire(message))
            else:
                payloads = self._changed(message, before, subtype="message_deleted", deleted_ts=ts)
        self._deliver(payloads)

    def redeliver(self, ts: str) -> None:
        """Send a message's events again, as Slack does when it missed the acknowledgement."""
        for attempt in list(self.delivery.attempts):
            if not attempt.retry and attempt.payload.get("event", {}).get("ts") == ts:
                self.delivery.send("events_api", attempt.payload, 1, "http_timeout")

    def command(self, text: str = "", *, user: str = "", channel: str = "", name: str = "/askrow") -> Attempt:
        """A slash command. What the app acknowledges with is shown, to this person unless it says otherwise."""
        with self.workspace.lock:
            who, where = self.workspace.users[user or self.user], self.workspace.channels[channel or self.channel]
            payload = {"command": name, "text": text, "team_id": TEAM, "team_domain": "example", "api_app_id": APP}
            payload |= {"channel_id": where.id, "channel_name": where.name, "user_id": who.id, "user_name": who.handle}
            payload |= {"is_enterprise_install": "false", **self._ways_back(who.id, where.id)}
        attempt = self.delivery.send("slash_commands", payload)
        with self.workspace.lock:
            if attempt.reply.get("text") or attempt.reply.get("blocks"):
                if attempt.reply.get("response_type") == "in_channel":
                    self.workspace.add(where.id, BOT_USER, content_of(attempt.reply))
                else:
                    self.workspace.whisper(where.id, who.id, content_of(attempt.reply))
        return attempt

    def open_app(self, tab: str = "home", *, user: str = "") -> None:
        """Open the app's `home` or `messages` tab."""
        with self.workspace.lock:
            event = {"type": "app_home_opened", "user": user or self.user, "tab": tab}
            payloads = self._event(self.workspace.direct(user or self.user), "", event)
        self._deliver(payloads)

    def stop_session(self, thread: str, *, user: str = "") -> None:
        """Press the stop button of an agent's status. It is the app that ends the status."""
        with self.workspace.lock:
            if not ((status := self.workspace.status(thread)) and status.stoppable):
                raise LookupError("This thread shows no stop button.")
            where = self.workspace.channels[self.workspace.messages[thread]["channel"]]
            event = {"type": "agent_session_stopped", "user": user or self.user, "thread_ts": thread}
            payloads = self._event(where, "", event)
        self._deliver(payloads)

    def echo(self, ts: str) -> None:
        """Tell the app of its own post. Slack always does, but here it is on request, to keep tests quick."""
        with self.workspace.lock:
            message = self.workspace.messages[ts]
            payloads = self._heard(message["channel"], dict(message))
        self._deliver(payloads)

    def press_at_home(self, label: str, *, user: str = "") -> Attempt:
        """Press a button on this person's Home tab."""
        user = user or self.user
        with self.workspace.lock:
            view = self.workspace.homes[user]
            payload = self._interaction("block_actions", user) | {"trigger_id": self._trigger(user), "view": view}
            payload |= {"container": {"type": "view", "view_id": view["id"]}, "actions": [self._action(view, label)]}
        return self.delivery.send("interactive", payload)

    def press(self, message: Json | str, label: str, *, user: str = "") -> Attempt:
        """Press a button on a message or an ephemeral."""
        ts = message if isinstance(message, str) else message["ts"]
        with self.workspace.lock:
            held = self.workspace.messages.get(ts) or self.workspace.ephemerals[ts]
            where, ephemeral = self.workspace.channels[held["channel"]], ts in self.workspace.ephemerals
            container = {"type": "message", "message_ts": ts, "channel_id": where.id, "is_ephemeral": ephemeral}
            if "thread_ts" in held:
                container["thread_ts"] = held["thread_ts"]
            payload = self._interaction("block_actions", user) | self._ways_back(user or self.user, where.id, ts)
            payload |= {"container": container, "channel": {"id": where.id, "name": where.name}}
            payload["actions"] = [self._action(held, label)]
            if not ephemeral:
                payload["message"] = copy.deepcopy(on_the_wire(held))
        return self.delivery.send("interactive", payload)

    def submit(self, *texts: str, user: str = "") -> Attempt:
        """Fill the text boxes of this person's open modal, in order, and submit it."""
        user = user or self.user
        with self.workspace.lock:
            modal = self.workspace.modals[user]
            boxes = [block for block in modal.view["blocks"] if block["type"] == "input"]
            values = {}
            for box, text in zip(boxes, texts, strict=True):
                typed = {"type": "plain_text_input", "value": text or None}
                values[box["block_id"]] = {box["element"].get("action_id", ""): typed}
            payload = self._interaction("view_submission", user) | {"trigger_id": self._trigger(user)}
            payload |= {"view": modal.view | {"state": {"values": values}}, "response_urls": []}
        attempt = self.delivery.send("interactive", payload)
        with self.workspace.lock:
            modal.errors = attempt.reply.get("errors", {})
            if not attempt.failure and not modal.errors:
                self.dismiss(user)
            self.workspace.changed()
        return attempt

    def dismiss(self, user: str = "") -> None:
        """Close this person's modal."""
        with self.workspace.lock:
            self.workspace.modals.pop(user or self.user, None)
            self.workspace.changed()

    def _action(self, held: Json, label: str) -> Json:
        """Of the button with this label, this `action_id`, or this `block_id/action_id`."""
        buttons, actions = buttons_of(held), list(actions_of(held))
        by_id = {key: one for one in actions for key in (one["action_id"], f"{one['block_id']}/{one['action_id']}")}
        if not (action := (by_id | buttons).get(label)):
            raise LookupError(f"There is no button {label!r}, only {list(buttons)}.")
        return action | {"action_ts": self.workspace.new_ts()}

    def _deliver(self, payloads: list[Json], wait: bool = True) -> None:
        for payload in payloads:
            self.delivery.event(payload, wait)

    def _changed(self, held: Json, before: Json, **fields: object) -> list[Json]:
        event = {"type": "message", "hidden": True, "ts": self.workspace.new_ts(), "previous_message": before}
        return self._heard(held["channel"], event | fields)

    def _heard(self, channel: str, event: Json) -> list[Json]:
        where = self.workspace.channels[channel]
        return self._event(where, where.scope("history"), event | {"channel_type": where.kind})

    def _mentioned(self, message: Json) -> list[Json]:
        where = self.workspace.channels[message["channel"]]
        if where.direct_with or f"<@{BOT_USER}" not in message["text"]:
            return []
        return self._event(where, "app_mentions:read", message | {"type": "app_mention"})

    def _event(self, where: Channel, scope: str, event: Json) -> list[Json]:
        """The event's payload, or nothing if the app may not hear it."""
        if not where.joined or (scope and scope not in self.scopes):
            return []
        event = event | {"channel": where.id, "event_ts": event.get("ts") or self.workspace.new_ts()}
        if where.shared and "team" in event:
            event |= {"user_team": event["team"], "source_team": event["team"]}
        installed = {"enterprise_id": None, "team_id": TEAM, "user_id": BOT_USER, "is_bot": True}
        payload: Json = {"type": "event_callback", "team_id": TEAM, "api_app_id": APP, "event": event}
        payload |= {"event_id": self.workspace.new_id("Ev"), "event_time": int(time.time())}
        payload["authorizations"] = [installed | {"is_enterprise_install": False}]
        return [payload | {"is_ext_shared_channel": where.shared}]

    def _interaction(self, kind: str, user: str) -> Json:
        who = self.workspace.users[user or self.user]
        person = {"id": who.id, "username": who.handle, "name": who.handle, "team_id": who.team}
        return {"type": kind, "user": person, "api_app_id": APP, "team": {"id": TEAM, "domain": "example"}}

    def _trigger(self, user: str) -> str:
        key = f"{self.workspace.new_ts()}.{secrets.token_hex(8)}"
        self.workspace.triggers[key] = user, time.monotonic()
        return key

    def _ways_back(self, user: str, channel: str, message: str = "") -> dict[str, str]:
        key = secrets.token_hex(12)
        self.workspace.response_urls[key] = ResponseUrl(user, channel, message)
        return {"trigger_id": self._trigger(user), "response_url": f"{self.url}/respond/{key}"}


def escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
