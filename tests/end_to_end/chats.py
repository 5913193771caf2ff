"""Slack and Teams behind the same few verbs, so that one test serves both."""

from dataclasses import dataclass

from bot.demo.slack import reading
from tests.support import teams_cards


@dataclass
class Thread:
    """Where a question's replies go, and the question as its platform knows it."""

    id: str
    question: object


class InSlack:
    text_of = staticmethod(reading.text_of)
    buttons_of = staticmethod(reading.buttons_of)

    def __init__(self, slack):
        self.platform = slack
        slack.channel = slack.add_channel("data")

    def shared_channel(self):
        return self.platform.add_channel("partners", shared=True)

    def ask(self, text, channel=""):
        asked = self.platform.ask(text, channel=channel)
        return Thread(asked, asked)

    def reply(self, thread, text, user=""):
        return self.platform.say(text, thread=thread.id, user=user)

    def mention(self, thread, text):
        self.platform.ask(text, thread=thread.id)

    def write_directly(self, text):
        self.platform.say(text, channel=self.platform.direct())

    def redeliver(self, thread):
        self.platform.redeliver(thread.question)

    def replies(self, thread):
        return self.platform.replies(thread.id)

    def in_channel(self):
        return self.platform.messages()

    def ask_under(self, message, text):
        return Thread(message["ts"], self.platform.ask(text, thread=message["ts"]))

    def leave(self, user):
        self.platform.workspace.users[user].deleted = True

    def change_address(self, user, email):
        self.platform.workspace.users[user].email = email

    def private(self, user=""):
        direct = self.platform.messages(self.platform.direct(user))
        return [message for message in direct if "bot_id" in message] + self.platform.ephemerals(user)

    def press(self, message, label, user="", text=None):
        self.platform.press(message, label, user=user)
        if text is not None:
            self.platform.submit(text, user=user)

    def csv(self, thread):
        return [file.content for file in self.platform.files(thread.id) if file.name.endswith(".csv")]

    def charts(self, thread):
        return [chart for message in self.replies(thread) for chart in reading.charts_of(message)]

    def reacted(self, message):
        return self.platform.reactions(message)

    def limit_the_next_post(self):
        self.platform.fail("chat.postMessage", status=429, retry_after=1)

    def lose_the_receipt_of_the_answer(self):
        self.platform.fail("chat.postMessage", drop="after", when=lambda sent: "Lost" in sent["text"])

    def delete(self, thread):
        self.platform.delete(thread.question)


class InTeams:
    text_of = staticmethod(teams_cards.text_of)
    buttons_of = staticmethod(teams_cards.buttons_of)

    def __init__(self, teams):
        self.platform = teams
        teams.channel = teams.add_channel()
        teams.uploads.clear()

    def shared_channel(self):
        return self.platform.add_channel(shared=True)

    def ask(self, text, channel=""):
        asked = self.platform.say(text, channel, mention=True)
        return Thread(asked["conversation"]["id"], asked)

    def reply(self, thread, text, user=""):
        return self.platform.say(text, thread.id, user)["id"]

    def mention(self, thread, text):
        self.platform.say(text, thread.id, mention=True)

    def write_directly(self, text):
        self.platform.say(text, self.platform.direct())

    def redeliver(self, thread):
        self.platform.deliver(thread.question)

    def replies(self, thread):
        return self.platform.posts(thread.id)

    def in_channel(self):
        return self.platform.posts(self.platform.channel)

    def ask_under(self, message, text):
        return self.ask(text, f"{self.platform.channel};messageid={message['id']}")

    def leave(self, user):
        staying = [each for each in self.platform.users if each != user]
        self.platform.conversations[self.platform.channel].members = staying
        self.platform.not_installed.add(user)

    def change_address(self, user, email):
        self.platform.users[user]["email"] = email

    def private(self, user=""):
        return self.platform.posts(self.platform.direct(user))

    def press(self, message, label, user="", text=None):
        self.platform.press(message, label, user, text).raise_for_status()

    def csv(self, thread):
        for message in self.private():
            if message["attachments"][0]["contentType"] == teams_cards.CONSENT:
                self.platform.accept(message)
        return list(self.platform.uploads.values())

    def charts(self, thread):
        return [picture for message in self.replies(thread) for picture in teams_cards.pictures_of(message)]

    def reacted(self, message):
        return message in self.platform.reactions

    def limit_the_next_post(self):
        self.platform.fail("send", 429, headers={"Retry-After": 1})

    def lose_the_receipt_of_the_answer(self):
        self.platform.fail("update", after=True)

    def delete(self, thread):
        self.platform.delete(thread.question)


def shown(chat, messages, words):
    """The first of `messages()` that shows these words, once there is one."""
    return chat.wait_for(lambda: [message for message in messages() if words in chat.text_of(message)])[0]


def reply_to(chat, thread, words):
    return shown(chat, lambda: chat.replies(thread), words)
