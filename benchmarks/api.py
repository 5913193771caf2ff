"""What the API and MCP add to a question's own time, with a real bot, worker and Redis, and a scripted model.

Each question goes in turn straight to an agent in this process, through Slack, and through each door.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from agent.core.question import Question
from agent.service.agent import Agent
from benchmarks.load import MANAGER, SLIPS
from bot.cli.terminal import print_table
from bot.demo.company import create
from bot.settings.loading import load_settings
from tests.support import doors
from tests.support.chaos import NO_LIMITS
from tests.support.scripted_model import answer
from tests.support.stack import Stack

_WARMING = 10


def cases(number):
    count = answer(f"SELECT count(*) AS n FROM orders WHERE order_id <> {number}", "There are {n}.")
    yield "A count", f"How many orders are there besides {number}?", count
    manager = answer(MANAGER.format(SLIPS[number]), "The manager of {employee} is {manager}.")
    yield "A misspelled name and a join", f"Who is the manager of {SLIPS[number]}?", manager


def measure(stack, ways, questions):
    seconds = defaultdict(list)
    for number in range(questions):
        for at, (way, ask) in enumerate(ways.items()):
            # Each way has questions of its own, so that none finds a cache that another has filled.
            for case, text, scripted in cases((number * len(ways) + at) % len(SLIPS)):
                stack.model.say(scripted)
                began = time.time()
                seconds[case, way].append(ask(text) - began)
                stack.wait_until_idle()
    return {name: statistics.median(each[_WARMING:]) * 1000 for name, each in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=30, help="of each kind, for each way")
    options = parser.parse_args()
    config = doors.key("open", masked=False) + doors.key("masked")
    with tempfile.TemporaryDirectory() as name:
        url = f"sqlite:///{create(Path(name, 'company.sqlite'))}"
        with Stack(Path(name), url, config=config, env=NO_LIMITS, append_only=True) as stack:
            stack.wait_until_indexed()
            os.environ.update(stack.env)
            with (
                closing(Agent(load_settings())) as agent,
                doors.api(stack, "open") as plain,
                doors.api(stack, "masked") as masked,
                doors.over_http(stack, "masked") as mcp,
            ):

                def ended(status):
                    assert status == "answered"
                    return time.time()

                def in_slack(text):
                    stack.slack.wait_for_reply(stack.slack.ask(text))
                    return next(call.at for call in reversed(stack.slack.calls) if call.method == "chat.postMessage")

                ways = {
                    "The agent alone": lambda text: ended(agent.answer(Question(text=text)).status),
                    "Slack": in_slack,
                    "API": lambda text: ended(plain.post("/v1/ask", json={"question": text}).json()["status"]),
                    "API, masked": lambda text: ended(masked.post("/v1/ask", json={"question": text}).json()["status"]),
                    "MCP, masked": lambda text: ended(mcp("ask", question=text)["status"]),
                }
                medians = measure(stack, ways, options.questions)
    rows = (
        (case, way, f"{ms:.0f}", f"{ms - medians[case, 'The agent alone']:+.0f}")
        for (case, way), ms in sorted(medians.items(), key=lambda each: each[0][0])
    )
    print_table(["Question", "Way", "Median, ms", "Added"], rows)


if __name__ == "__main__":
    main()
