"""Writes docs/demo.png from a real demo, with whichever model the environment gives it.

In a checkout, with Chromium on PATH:  python docs/make_picture.py
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.demo import RunningDemo, chromium

EARLIER = ("How many employees are in each department?", "How many customers are in Vancuver?")
QUESTION, FOLLOW_UP = "Who is the manager of Scyara?", "and her manager?"


def ask(page, box, text, answers_before=0):
    page.get_by_label(box, exact=True).fill(text)
    page.keyboard.press("Enter")
    page.locator("#thread .message", has_text=text).wait_for()
    # Only a finished answer has buttons.
    answer = page.locator("#thread .from-bot:has(button.action)").nth(answers_before)
    answer.wait_for()
    print(f"> {text}\n{answer.inner_text()}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path(__file__).with_name("demo.png"))
    parser.add_argument("--follow-up", default=FOLLOW_UP)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, RunningDemo(Path(folder)) as demo, chromium() as browser:
        demo.wait_for("Ready", seconds=3600)
        page = browser.new_page(viewport={"width": 1280, "height": 760}, device_scale_factor=1.5, color_scheme="light")
        page.set_default_timeout(300_000)
        page.goto(demo.url)
        people = page.get_by_label("Asking as")
        for person, question in zip(("Ismael Sciarra", "Nancy Gruenberg"), EARLIER, strict=True):
            people.select_option(label=person)
            ask(page, "Message", question)
        people.select_option(label="Ana Lima")
        ask(page, "Message", QUESTION)
        ask(page, "Reply", options.follow_up, answers_before=1)
        # The window grows until the whole thread is in view.
        hidden = page.locator("#thread .scroll").evaluate("pane => pane.scrollHeight - pane.clientHeight")
        page.set_viewport_size({"width": 1280, "height": 760 + hidden})
        page.screenshot(path=options.output, caret="hide")
    print(f"Wrote {options.output}")


if __name__ == "__main__":
    main()
