import pytest

from bot.demo.slack.workspace import User
from tests.promises import snapshots
from tests.promises.installation import released, stack_in


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """Today's bot and worker, started on the Redis and the Slack workspace that the release left behind."""
    left = released("slack.json")
    with stack_in(tmp_path_factory.mktemp("upgraded"), workers=0) as stack:
        workspace = stack.slack.workspace
        for person in left["people"]:
            workspace.users[person["id"]] = User(**person)
            workspace.direct(person["id"])
        for message in left["messages"]:
            workspace.messages[message["ts"]] = message
            if message.get("thread_ts", message["ts"]) != message["ts"]:
                workspace.replies[message["thread_ts"]].append(message)
        stack.threads, stack.users = left["threads"], left["users"]
        snapshots.restore(stack.client, released("redis.json"))
        stack.start_worker()
        stack.wait_until_idle()
        stack.asked_on_start = stack.model.sent
        yield stack
