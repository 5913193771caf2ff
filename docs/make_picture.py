"""Writes docs/demo.png and docs/investigation.png from a real demo, with whichever model the environment gives it.

In a checkout, with Chromium on PATH:  python docs/make_picture.py
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.demo import RunningDemo, chromium

PICTURES = {
    "demo": (
        ("Ismael Sciarra", "What was revenue by channel last quarter?"),
        ("Nancy Gruenberg", "How many people work in Shiping?"),
        ("Ana Lima", "Who is the manager of Scyara?", "and her manager?"),
    ),
    "investigation": (("Nancy Gruenberg", "Why did revenue fall last month?"),),
}
"""Who asks what in the channel, and then in its thread. The last thread is the one that is open."""
WIDTH, HEIGHT = 1280, 760


def ask(page, box, text, answers_before):
    page.get_by_label(box, exact=True).fill(text)
    page.keyboard.press("Enter")
    page.locator("#thread .message", has_text=text).wait_for()
    # Only a finished answer can be called good.
    answer = page.locator('#thread .from-bot:has(button.action:text-is("Good"))').nth(answers_before)
    answer.wait_for()
    print(f"> {text}\n{answer.inner_text()}\n")


def take(page, threads, output):
    page.set_viewport_size({"width": WIDTH, "height": HEIGHT})
    for person, *questions in threads:
        page.get_by_label("Asking as").select_option(label=person)
        for number, question in enumerate(questions):
            ask(page, "Reply" if number else "Message", question, number)
    page.wait_for_timeout(5000)  # A chart may follow its answer.
    page.locator("#status").wait_for(state="hidden")
    # The window grows until the whole thread is in view.
    hidden = page.locator("#thread .scroll").evaluate("pane => pane.scrollHeight - pane.clientHeight")
    page.set_viewport_size({"width": WIDTH, "height": HEIGHT + hidden})
    page.screenshot(path=output, caret="hide")
    print(f"Wrote {output}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path(__file__).parent, help="Where to write them.")
    parser.add_argument("--only", choices=PICTURES, help="Write just this one.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as work, RunningDemo(Path(work)) as demo, chromium() as browser:
        demo.wait_for("Ready", seconds=3600)
        page = browser.new_page(device_scale_factor=1.5, color_scheme="light", reduced_motion="reduce")
        page.set_default_timeout(3_600_000)
        page.goto(demo.url)
        for name in [options.only] if options.only else PICTURES:
            take(page, PICTURES[name], options.folder / f"{name}.png")


if __name__ == "__main__":
    main()
