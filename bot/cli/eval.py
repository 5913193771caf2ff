"""`askrow eval`."""

import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click

from agent.core.errors import AskrowError
from agent.core.files import digest
from agent.core.question import Asker
from agent.evaluation.cases import Case, read_cases
from agent.evaluation.results import Journal, Result, Summary, summarise
from bot.cli.options import json_option, with_asker, with_settings
from bot.cli.taught import taught_in_chat
from bot.cli.terminal import err, inert, out, print_json, progress
from bot.demo.local.model import chosen_model
from bot.settings.settings import Settings
from bot.setup.rule_store import shared_rules


def _share(context: click.Context, option: click.Parameter, text: str | None) -> float:
    """0.8, 80% and 80 all mean the same."""
    try:
        number = float((text or "0").removesuffix("%").replace(",", "."))
    except ValueError:
        number = -1
    if not 0 <= number <= 100:
        raise click.BadParameter("give a share such as 0.8, or a percentage such as 80%.")
    return number / 100 if number > 1 or (text or "").endswith("%") else number


@click.command("eval")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--fail-under", metavar="SHARE", callback=_share, help="Exit with 1 if accuracy is below this: 0.8 or 80%."
)
@click.option("--restart", is_flag=True, help="Ask every question again, instead of resuming an unfinished run.")
@with_settings
@with_asker
@json_option
def command(file: Path, fail_under: float, restart: bool, settings: Settings, asker: Asker, as_json: bool) -> None:
    """Score a set of questions against reference SQL.

    FILE is JSON Lines, CSV or YAML. Each entry has a `question` and its `sql`, or `turns` for a conversation.
    """
    results, models = _run(file, read_cases(file), settings, asker, restart)
    summary = summarise(results)
    failures = [result for result in results if result.problem]
    if as_json:
        listed = [failure.model_dump(exclude={"empty_reference"}) for failure in failures]
        print_json({"model": models, **summary.model_dump(), "failures": listed})
    else:
        _print_report(summary, failures, models)
    if round(summary.accuracy, 9) < round(fail_under, 9):
        err.print(f"Accuracy is {summary.accuracy:.1%}, below the {fail_under:.1%} asked for.", style="red")
        sys.exit(1)


def _run(file: Path, cases: list[Case], settings: Settings, asker: Asker, restart: bool) -> tuple[list[Result], str]:
    from agent.evaluation.running import check_references, evaluate, keys_of
    from agent.service.agent import Agent

    total = sum(len(case.turns) for case in cases)
    with progress() as report:

        def show(results: Sequence[Result]) -> None:
            right = f"{sum(not result.problem for result in results)} of {len(results)} right"
            report(f"Asking: {right}", len(results), total)
            if not err.is_terminal:
                err.print(f"[{len(results)}/{total}] {right}")

        rules = shared_rules(settings)
        with closing(Agent(settings, rules=rules)) as agent:
            agent.validate()
            check_references(agent, cases, asker, report)
            agent.names.ensure(report)
        taught = taught_in_chat(settings)
        with (
            chosen_model(settings, report) as chosen,
            closing(Agent(chosen, taught=lambda: taught, rules=rules)) as agent,
        ):
            models = chosen.model or ", ".join(model.model for model in chosen.models.values())
            urls = [database.url.get_secret_value() for database in settings.databases.values()]
            run = digest(
                str(file.resolve()), models, urls, settings.model_dump_json(), taught.model_dump_json(), asker.id
            )
            journal = Journal(settings.home / "evaluations" / f"{run}.jsonl")
            if restart:
                journal.clear()
            if done := sum(len(journal.done.get(key, ())) for key in keys_of(cases)):
                err.print(f"Resuming after {done} of {total} questions. --restart asks them again.")
            report("Asking", done, total)
            try:
                results = evaluate(agent, cases, asker, journal, show)
            except (AskrowError, KeyboardInterrupt):
                if journal.done:
                    err.print("Progress is saved. Run the same command to go on.")
                raise
    # The next run measures afresh: CI must never pass on old answers.
    journal.clear()
    return results, models


def _print_report(summary: Summary, failures: Sequence[Result], models: str) -> None:
    for failure in failures:
        turn = f", turn {failure.turn}" if failure.turn > 1 else ""
        out.print(inert(f"Line {failure.line}{turn}: {failure.question}"), style="bold")
        out.print(inert(f"  wrong:     {failure.problem}"), style="red")
        if failure.sql:
            out.print(inert(f"  answered:  {failure.sql}"))
        out.print(inert(f"  reference: {failure.reference_sql}\n"))
    low, high = summary.interval
    out.print(
        f"Accuracy: {summary.accuracy:.1%} ({summary.right} of {summary.questions}; "
        f"95% interval {low:.0%} to {high:.0%})",
        style="bold",
    )
    out.print(inert(f"Model: {models}"))
    out.print(
        f"Per question: {summary.model_calls:.2f} model calls, {summary.input_tokens:,.0f} tokens in, "
        f"{summary.output_tokens:,.0f} out, {summary.seconds:.1f} seconds"
    )
    if summary.empty_references:
        out.print(f"References with no rows, which any empty answer matches: {summary.empty_references}")
