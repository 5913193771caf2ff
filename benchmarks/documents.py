"""Document search: is the right document in the top three, and how fast is a search of 100,000 passages?

    python -m benchmarks.documents FOLDER [--unanswerable] [--passages N] [--weaviate URL]

FOLDER holds the Clef handbook, Luma's two policies and the Balanced Employee IP Agreement. The questions are
model-written, avoid the documents' own words, and were written before the search was first run.
"""

import argparse
import json
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from agent.config.search import WeaviateSettings
from agent.config.settings import AgentSettings
from agent.core.question import Asker, Question
from agent.search.opening import open_index, open_passages
from agent.search.passages import Passage
from agent.service.agent import Agent
from bot.cli.terminal import print_table, progress
from bot.demo.local.model import chosen_model
from bot.settings.loading import load_settings

QUESTIONS = [
    json.loads(line) for line in (Path(__file__).parent / "data/document_questions.jsonl").read_text().splitlines()
]


def finding(folder, home, weaviate):
    settings = AgentSettings(home=home, weaviate=weaviate, documents={"set": {"path": folder}})
    asked = [each for each in QUESTIONS if each["document"]]
    with closing(Agent(settings)) as agent:
        (indexed,) = agent.documents.refresh()
        agent.documents.reranker.scores("loads", ["the model, or fails"])
        collection, rights = agent.documents.sets["set"].collection, agent.rights(Asker())

        def searched(text, words):
            return agent.passages.search(collection, words, agent.embedder.embed([text])[0], 10)

        ways = {
            "Nearest vectors": lambda text: searched(text, ""),
            "Keywords": lambda text: agent.passages.search(collection, text, None, 10),
            "Hybrid": lambda text: searched(text, text),
            "Askrow (hybrid, reranked)": lambda text: agent.documents.search(["set"], text, rights, agent.embedder, 10),
        }
        rows = []
        for name, search in ways.items():
            first = three = 0
            seconds = []
            for each in asked:
                started = time.perf_counter()
                found = [Path(hit.passage.fields["source"]).stem for hit in search(each["question"])]
                seconds.append(time.perf_counter() - started)
                first += each["document"] in found[:1]
                three += each["document"] in found[:3]
            rows.append((name, f"{first}/{len(asked)}", f"{three}/{len(asked)}", f"{np.median(seconds) * 1000:.0f}"))
    print(f"{indexed.documents} documents, {indexed.passages} passages")
    print_table(("Search", "First passage", "Top three passages", "Median ms"), rows)


def speed(count, home, weaviate):
    """Generated passages of 100 words and questions of 6, drawn by Zipf's law, with vectors around 1,000 topics."""
    random = np.random.default_rng(0)
    words = np.array(["".join(random.choice(list("bcdfgkmnprtvz"), 7)) for _ in range(30_000)], dtype=object)
    # From rank 50, as the commonest words of a language are not indexed.
    odds = 1 / np.arange(50, 50 + len(words))
    topics = random.standard_normal((1000, 384), np.float32)

    def texts(how_many, length):
        return [" ".join(row) for row in random.choice(words, (how_many, length), p=odds / odds.sum())]

    def embed(batch):
        rows = random.choice(topics, len(batch)) + random.standard_normal((len(batch), 384), np.float32)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    with closing(open_passages(home, open_index(home, weaviate))) as index:
        started = time.perf_counter()
        index.sync(
            "speed", (Passage(str(n), text) for n, text in enumerate(texts(count, 100))), embed, "made", anew=True
        )
        built, times = time.perf_counter() - started, []
        for text in texts(201, 6):
            vector, started = embed([text])[0], time.perf_counter()
            assert len(index.search("speed", text, vector, 16)) == min(16, count)
            times.append(1000 * (time.perf_counter() - started))
        index.sync("speed", (), None, "", anew=True)
    figures = built, times[0], *np.percentile(times[1:], (50, 95))
    print_table(
        ("Passages", "Build s", "First ms", "p50 ms", "p95 ms"), [(f"{count:,}", *(f"{n:.0f}" for n in figures))]
    )


def unanswerable(folder, weaviate):
    """Through the configured model, or else the local one."""
    own = AgentSettings(documents={"handbook": {"path": folder}}).documents
    settings = load_settings().model_copy(
        update={"documents": own, "databases": {}, "catalogues": {}, "weaviate": weaviate}
    )
    with progress() as report, chosen_model(settings, report) as chosen, closing(Agent(chosen)) as agent:
        rows = []
        for each in (each for each in QUESTIONS if not each["document"]):
            answer = agent.answer(Question(text=each["question"]))
            outcome = "quoted" if answer.parts[0].sources and answer.parts[0].notes else answer.status
            rows.append((each["question"], outcome, str(len(answer.calls)), answer.text[:160]))
    print_table(("Question", "Outcome", "Calls", "Reply"), rows)
    print(f"Said that it found nothing: {sum(row[1] == 'refused' for row in rows)}/{len(rows)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", help="leave out to measure only speed")
    parser.add_argument("--unanswerable", action="store_true", help="only ask a model ten questions with no answer")
    parser.add_argument("--passages", type=int, default=100_000, help="0 leaves the speed test out")
    parser.add_argument("--weaviate", default="", metavar="URL")
    options = parser.parse_args()
    weaviate = WeaviateSettings(url=options.weaviate, seconds=30)
    if options.unanswerable:
        unanswerable(options.folder or parser.error("--unanswerable needs the folder"), weaviate)
        return
    with tempfile.TemporaryDirectory() as home:
        if options.folder:
            finding(options.folder, Path(home), weaviate)
        if options.passages:
            speed(options.passages, Path(home), weaviate)


if __name__ == "__main__":
    main()
