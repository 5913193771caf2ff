"""Askrow beside LangChain's SQL agent on Spider: the same model, the same questions, the same run.

    ASKROW_MODEL=openai:gpt-5.4-mini python -m benchmarks.accuracy SPIDER

SPIDER holds dev.jsonl (db, question, sql) and databases/NAME.sqlite. The model is chosen as `askrow ask` chooses it.
Results are saved as they come, so the same command resumes.
"""

import argparse
import random
import string
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from agent.config.databases import DatabaseSettings
from agent.config.models import ModelSettings
from agent.config.privacy import PrivacySettings
from agent.config.settings import AgentSettings
from agent.core.errors import AskrowError, SetupError
from agent.core.files import digest
from agent.core.progress import quietly
from agent.core.question import Asker
from agent.database.rights import UNRESTRICTED
from agent.evaluation.cases import Expectation, read_cases
from agent.evaluation.references import reference_for
from agent.evaluation.results import Journal, summarise
from agent.evaluation.running import run_case
from agent.llm.embeddings import open_embedder
from agent.service.agent import Agent
from benchmarks.typos import typos
from bot.demo.local.model import chosen_model
from bot.settings.loading import load_settings

SYSTEMS = ("askrow", "askrow-unmasked", "langchain")
EXPERIMENTS = {
    "plain": "any question, as written",
    "misspelled": "questions that name a stored value, with one slip in the name",
    "named": "the questions of `misspelled`, as written",
}


def misspelled(case, seed):
    """The case with a slip in a name that its SQL filters on. None if the question names none."""
    [turn] = case.turns
    for typo in typos(turn.question, turn.sql, seed, lambda letter: string.ascii_lowercase):
        return case.model_copy(update={"turns": (Expectation(question=typo.question, sql=turn.sql),)})
    return None


def sample(cases, experiment, seed):
    """All the experiment's cases in a seeded order, so that any first part of them is a random sample."""
    shuffled = random.Random(seed).sample(cases, len(cases))
    if experiment == "plain":
        return shuffled
    pairs = [(case, typed) for case in shuffled if (typed := misspelled(case, seed))]
    return [typed if experiment == "misspelled" else case for case, typed in pairs]


class Contest:
    def __init__(self, settings, options, stack):
        self.settings, self.options, self.stack, self.agents = settings, options, stack, {}
        if len(settings.models) > 1:
            raise SetupError("The benchmark compares on one model. Set ASKROW_MODEL, and no [models].")
        self.model = next(iter(settings.models.values()), None) or ModelSettings(model=settings.model)
        self.baseline = None
        if "langchain" in options.systems:
            from benchmarks.langchain_agent import LangChainAgent

            embedder = open_embedder(settings.embeddings, settings.home)
            if embedder is None:
                raise SetupError("LangChain's name tool needs an embedding model. Install askrow[embeddings].")
            self.baseline = LangChainAgent(self.model, embedder, options.seconds)

    def path(self, case):
        return self.options.spider / "databases" / f"{case.database}.sqlite"

    def agent(self, case, masking):
        """Each question is asked of its own database alone, as the baseline's is."""
        if (case.database, masking) not in self.agents:
            settings = AgentSettings(
                home=self.settings.home / "benchmark" / case.database,
                model=self.settings.model,
                models=self.settings.models,
                embeddings=self.settings.embeddings,
                budget=self.settings.budget.model_copy(update={"seconds": self.options.seconds}),
                privacy=PrivacySettings(masking=masking),
                databases={case.database: DatabaseSettings(url=f"sqlite:///{self.path(case).resolve()}")},
            )
            agent = self.agents[case.database, masking] = self.stack.enter_context(closing(Agent(settings)))
            agent.names.ensure()
        return self.agents[case.database, masking]

    def ask(self, system, case):
        agent = self.agent(case, masking=system != "askrow-unmasked")
        if system != "langchain":
            return run_case(agent, case, Asker())[0]
        database, [turn] = agent.databases[case.database], case.turns
        reference = reference_for(database.check(turn.sql, UNRESTRICTED), database)
        self.baseline.prepare(self.path(case))
        return self.baseline.ask(self.path(case), turn.question, reference)[0]

    def run(self, experiment, cases, journal):
        """Every system answers a question before the next is begun, so a time cap leaves them the same sample."""
        systems = self.options.systems
        results, spent = {system: [] for system in systems}, 0
        for number, case in enumerate(cases[: self.options.questions]):
            if number and spent + spent / number > self.options.minutes * 60:
                break
            # They take turns to go first, since a server answers faster when it has just seen a like prompt.
            for system in systems[number % len(systems) :] + systems[: number % len(systems)]:
                key = f"{system} {digest(self.model.model, self.options.seconds, case.database, case.turns)}"
                if key not in journal.done:
                    journal.add(key, [self.ask(system, case)])
                [result] = journal.done[key]
                results[system].append(result)
                spent += result.seconds
                verdict = result.problem[:70] or "right"
                print(f"{experiment} {number + 1} {system}: {result.seconds:.0f} s, {verdict}", file=sys.stderr)
        return results


def report(contest, outcomes):
    rows = []
    for experiment, results in outcomes.items():
        for system, answers in results.items():
            summary = summarise(answers)
            rows.append(
                [
                    experiment,
                    system,
                    f"{summary.right}/{summary.questions}",
                    f"{summary.accuracy:.0%} ({summary.interval[0]:.0%}-{summary.interval[1]:.0%})",
                    f"{summary.model_calls:.2f}",
                    f"{summary.input_tokens:,.0f}",
                    f"{summary.seconds:.1f}",
                ]
            )
            for result in answers if contest.options.failures else ():
                if result.problem:
                    print(f"[{experiment}, {system}] {result.question}\n  {result.problem}")
                    print(f"  answered:  {result.sql}\n  reference: {result.reference_sql}")
    for row in [["Questions", "System", "Right", "95% interval", "Calls", "Tokens in", "Seconds"], *rows]:
        print("{:12}{:17}{:>8}{:>18}{:>7}{:>11}{:>9}".format(*row))
    print(
        f"Model {contest.model.model}, seed {contest.options.seed}, at most {contest.options.seconds:g} s a question."
    )
    if contest.baseline:
        print(f"LangChain's agent: {contest.baseline.form}.")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("spider", type=Path)
    parser.add_argument("--questions", type=int, default=100, help="most questions in an experiment (100)")
    parser.add_argument("--minutes", type=float, default=60, help="most answering time for an experiment (60)")
    parser.add_argument("--seconds", type=float, default=180, help="most time for one answer (180)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument(
        "--experiments",
        nargs="+",
        choices=EXPERIMENTS,
        default=["plain", "misspelled"],
        help="; ".join(f"{name}: {meaning}" for name, meaning in EXPERIMENTS.items()),
    )
    parser.add_argument("--results", type=Path, help="where results are kept (benchmark/accuracy.jsonl in the home)")
    parser.add_argument("--failures", action="store_true", help="print each wrong answer")
    options = parser.parse_args(arguments)
    if options.questions < 1:
        parser.error("--questions must be at least 1")
    cases = read_cases(options.spider / "dev.jsonl")
    with chosen_model(load_settings(), quietly) as settings, ExitStack() as stack:
        journal = Journal(options.results or settings.home / "benchmark" / "accuracy.jsonl")
        print(f"Results are kept in {journal.path}. Delete it to measure afresh.", file=sys.stderr)
        contest = Contest(settings, options, stack)
        samples = {name: sample(cases, name, options.seed) for name in options.experiments}
        report(contest, {name: contest.run(name, asked, journal) for name, asked in samples.items() if asked})


if __name__ == "__main__":
    try:
        main()
    except AskrowError as error:
        sys.exit(f"Error: {error}")
