"""Whole replies, as an asker sees them, judged by a second model.

    python -m benchmarks.replies spider SPIDER --results DIR --model-url URL --judge-url URL
    python -m benchmarks.replies insights NOTEBOOKS --results DIR --model-url URL --judge-url URL
    python -m benchmarks.replies schedules FILE --config FILE --results DIR --model-url URL --judge-url URL
    python -m benchmarks.replies conversations FILE --results DIR --model-url URL --judge-url URL

Both models speak Chat Completions and call tools. Their keys, if any, are in MODEL_API_KEY and JUDGE_API_KEY.
Without --model-url nothing is asked, and without --judge-url nothing is judged. The same command resumes.
DIR/report.md holds the figures and every reply.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from benchmarks.replies.askrow import AskrowError, ModelSettings, SetupError
from benchmarks.replies.conversations import converse
from benchmarks.replies.insights import investigate
from benchmarks.replies.judge import Judge
from benchmarks.replies.run import Report, Run
from benchmarks.replies.schedules import arrange
from benchmarks.replies.spider import SIDES, compare


def _parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--results", type=Path, required=True, help="the folder for this run's replies and verdicts")
    shared.add_argument("--model-url", help="the address of the model that answers, such as https://host/v1")
    shared.add_argument("--model", default="model", help="its name there")
    shared.add_argument("--judge-url", help="the address of the model that judges")
    shared.add_argument("--judge", default="judge", help="its name there")
    shared.add_argument("--only", nargs="+", default=(), metavar="ID_OR_TAG", help="leave out all other questions")
    shared.add_argument("--again", action="store_true", help="ask anew, in place of the replies that are kept")
    shared.add_argument("--at-once", type=int, default=60, help="most questions under way at once (60)")
    shared.add_argument("--seconds", type=float, default=3600, help="most time for one reply or verdict (3600)")
    parser = argparse.ArgumentParser(
        "python -m benchmarks.replies", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = parser.add_subparsers(dest="part", required=True)
    spider = parts.add_parser("spider", parents=[shared], help="beside LangChain's SQL agent")
    spider.add_argument("folder", type=Path, help="holds dev.jsonl (db, question, sql) and databases/NAME.sqlite")
    spider.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES, help="who is asked (both)")
    spider.add_argument("--questions", type=int, default=60, help="how many, half of them misspelled (60)")
    spider.add_argument("--seed", type=int, default=1)
    insights = parts.add_parser("insights", parents=[shared], help="InsightBench, beside LangChain's SQL agent")
    insights.add_argument("folder", type=Path, help="its data/notebooks, which holds flag-N.json and csvs/")
    insights.add_argument("--sides", nargs="+", choices=SIDES, default=SIDES, help="who is asked (both)")
    insights.add_argument("--tables", type=int, default=10, help="how many, drawn from those with an odd N (10)")
    insights.add_argument("--seed", type=int, default=1)
    plans = parts.add_parser("schedules", parents=[shared], help="requests for reports and alerts")
    plans.add_argument("file", type=Path, help="one request a line, as benchmarks/README.md describes")
    plans.add_argument("--config", type=Path, required=True, help="the settings")
    plans.add_argument("--database", metavar="URL", help="replaces the URL in the settings")
    talk = parts.add_parser("conversations", parents=[shared], help="conversations with expected outcomes")
    talk.add_argument("file", type=Path, help="one conversation a line, as benchmarks/README.md describes")
    talk.add_argument("--config", type=Path, help="the settings (askrow.toml beside the file)")
    talk.add_argument("--database", metavar="URL", help="replaces the URL in the settings")
    talk.add_argument(
        "--as", dest="users", nargs="+", default=(), metavar="[ID=]USER", help="who speaks, where the file does not say"
    )
    talk.add_argument(
        "--time-zone", type=ZoneInfo, default=ZoneInfo("UTC"), help="the speakers', as chat would tell it"
    )
    talk.add_argument("--today", type=date.fromisoformat, help="the day that the file assumes: no other will do")
    return parser


def _report(options: argparse.Namespace) -> Report:
    model = options.model_url and ModelSettings(
        model=f"openai:{options.model}",
        base_url=options.model_url,
        api_key=os.environ.get("MODEL_API_KEY", "none"),
        tools=True,
    )
    judge_key = os.environ.get("JUDGE_API_KEY", "none")
    judge = options.judge_url and Judge(options.judge_url, options.judge, judge_key, options.seconds)
    run = Run(options.results, model, judge, frozenset(options.only), options.again, options.at_once, options.seconds)
    if options.part == "spider":
        return compare(run, options.folder, options.sides, options.questions, options.seed)
    if options.part == "insights":
        return investigate(run, options.folder, options.sides, options.tables, options.seed)
    if options.part == "schedules":
        return arrange(run, options.file, options.config, options.database)
    today = datetime.now(options.time_zone).date()
    if model and options.today not in (None, today):
        raise SetupError(
            f"The conversations assume {options.today}, and today is {today} in {options.time_zone}. "
            "Run this command and the database with their clocks set to that day, as faketime does."
        )
    users = {name: user for name, _, user in (given.rpartition("=") for given in options.users)}
    config = options.config or options.file.with_name("askrow.toml")
    return converse(run, options.file, config, options.database, users, today.isoformat(), options.time_zone.key)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        report = _report(options)
        options.results.mkdir(parents=True, exist_ok=True)
        (options.results / "report.md").write_text(f"{report.summary}\n\n{report.transcript}", encoding="utf-8")
    except (AskrowError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    print(f"{report.summary}\n\nEvery reply is in {options.results / 'report.md'}.")
    if report.missing:
        print(f"Replies or verdicts still missing: {report.missing}. Run it again, without --again.", file=sys.stderr)
    return 1 if report.missing else 0


if __name__ == "__main__":
    sys.exit(main())
