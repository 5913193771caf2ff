"""How many paraphrases of saved queries are answered as verified, how many near misses are, and how fast."""

import argparse
import statistics
import tempfile
import time
import tomllib
from contextlib import closing
from pathlib import Path

from agent.config.settings import AgentSettings
from agent.core.question import Question
from agent.service.agent import Agent
from bot.demo.company import create

CASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


def measure(database_url, home):
    """With no model set, a question that matches no saved query fails, which is all that is needed here."""
    queries = {name: {"asks": [case["ask"]], "sql": case["sql"]} for name, case in CASES.items()}
    settings = {"home": home, "embeddings": "none", "databases": {"company": {"url": database_url}}, "queries": queries}
    missed, wrong, seconds = [], [], []
    with closing(Agent(AgentSettings.model_validate(settings))) as agent:
        assert not agent.library.broken(), agent.library.broken()
        agent.answer(Question(text="How many people work in Finanse?"))
        for name, case in CASES.items():
            for text in case["same"] + case["near"]:
                started = time.perf_counter()
                query = agent.answer(Question(text=text)).parts[0].query
                verified = query.verified if query else ""
                if verified == name and text in case["same"]:
                    seconds.append(time.perf_counter() - started)
                elif verified:
                    wrong.append(f"{text} -> {verified}")
                elif text in case["same"]:
                    missed.append(text)
    return missed, wrong, seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", action="store_true", help="print the paraphrases that went to the model")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        missed, wrong, seconds = measure(f"sqlite:///{create(Path(folder) / 'company.sqlite')}", Path(folder))
    same, near = (sum(len(case[kind]) for case in CASES.values()) for kind in ("same", "near"))
    print(f"Paraphrases matched: {len(seconds)} of {same}")
    print(f"Wrongly verified: {len(wrong)}, with {near} near misses asked", *wrong, sep="\n  ")
    p95 = statistics.quantiles(seconds, n=20)[-1]
    print(f"A matched question, whole: median {statistics.median(seconds) * 1000:.0f} ms, p95 {p95 * 1000:.0f} ms")
    if options.list:
        print("Not matched:", *missed, sep="\n  ")


if __name__ == "__main__":
    main()
