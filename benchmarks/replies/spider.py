"""Askrow and LangChain's SQL agent answer the same questions, and the judge compares each pair of replies."""

import random
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from textwrap import indent

from benchmarks.langchain_agent import LangChainAgent
from benchmarks.replies.askrow import Askrow, ModelSettings, SetupError, Thread, Unavailable
from benchmarks.replies.judge import PAIR, Marks, PairVerdict, Verdicts, listed
from benchmarks.replies.results import Reply, Shelf
from benchmarks.replies.run import Report, Run
from benchmarks.replies.sample import Sample, SpiderQuestion, database_path, draw

SIDES = ("askrow", "langchain")


@dataclass
class Pair:
    question: SpiderQuestion
    replies: dict[str, Reply]
    places: dict[str, str]
    """Which side the judge sees as `a`, and which as `b`."""
    verdict: PairVerdict | None = None

    @property
    def case(self) -> str:
        question = self.question
        lines = [f"Question: {question.text}"]
        if question.name:
            lines.append(f"The asker typed “{question.typed}” for the stored “{question.name}”.")
        lines += [f"Reference query: {question.sql}", f"Reference rows ({len(question.rows)}):", listed(question.rows)]
        for place, side in self.places.items():
            lines += [f"<reply {place}>", self.replies[side].shown or "(no reply)", f"</reply {place}>"]
        return "\n".join(lines)

    @property
    def marks(self) -> dict[str, Marks]:
        return {self.places["a"]: self.verdict.a, self.places["b"]: self.verdict.b} if self.verdict else {}

    @property
    def preferred(self) -> str:
        return self.places.get(self.verdict.prefers, "even") if self.verdict else ""


def compare(run: Run, spider: Path, sides: Sequence[str], count: int, seed: int) -> Report:
    sample = _sample(run.results, spider, count, seed).questions
    questions = [each for each in sample if run.selects(each.id, each.id.partition("-")[0])]
    if not questions:
        raise SetupError("--only matches no question. Give `plain`, `misspelled` or an id such as `plain-01`.")
    shelves = {side: Shelf(run.results / side, Reply) for side in SIDES}
    if run.model:
        with closing(Askrow(run.model, run.seconds, run.results / "index")) as askrow:
            for side in sides:
                for question in questions if run.again else ():
                    shelves[side].drop(question.id)
                ask = _askrow(askrow, spider) if side == "askrow" else _langchain(askrow, spider, run.model, run)
                shelves[side].fill({question.id: question for question in questions}, ask, run.at_once)
    pairs = [_pair(question, shelves, seed) for question in questions]
    whole = [pair for pair in pairs if len(pair.replies) == len(SIDES)]
    verdicts = Verdicts(run.results, PAIR, PairVerdict)
    if run.judge:
        verdicts.fill((pair.case for pair in whole), run.judge, run.at_once)
    for pair in whole:
        pair.verdict = verdicts.get(pair.case)
    missing = sum(side not in pair.replies for pair in pairs for side in sides) if run.model else 0
    missing += sum(not pair.verdict for pair in pairs) if run.judge else 0
    return Report(_summary(pairs), "\n".join(map(_transcript, pairs)), missing)


def _sample(results: Path, spider: Path, count: int, seed: int) -> Sample:
    shelf = Shelf(results, Sample)
    if not (sample := shelf.get("sample")):
        shelf.put("sample", sample := draw(spider, count, seed))
    if (len(sample.questions), sample.seed) != (count, seed):
        raise SetupError(
            f"{results} holds a run of --questions {len(sample.questions)} --seed {sample.seed}. "
            "Give those, or another --results."
        )
    return sample


def _askrow(askrow: Askrow, spider: Path) -> Callable[[SpiderQuestion], Reply]:
    def ask(question: SpiderQuestion) -> Reply:
        thread = Thread(askrow.on_sqlite(database_path(spider, question.database)))
        return thread.say(question.text, reference=question.reference)

    return ask


def _langchain(askrow: Askrow, spider: Path, model: ModelSettings, run: Run) -> Callable[[SpiderQuestion], Reply]:
    agent = LangChainAgent(model, askrow.embedder(), run.seconds)

    def ask(question: SpiderQuestion) -> Reply:
        result, words = agent.ask(database_path(spider, question.database), question.text, question.reference)
        if not words and result.seconds >= run.seconds:
            raise Unavailable("It ran out of time. Raise --seconds.")
        return Reply(
            shown=words,
            status="answered" if words else "failed",
            sql=result.sql,
            mismatch=result.problem,
            model_calls=result.model_calls,
            input_tokens=result.input_tokens,
        )

    return ask


def _pair(question: SpiderQuestion, shelves: dict[str, Shelf[Reply]], seed: int) -> Pair:
    replies = {side: reply for side, shelf in shelves.items() if (reply := shelf.get(question.id))}
    order = random.Random(f"{seed} {question.id}").sample(SIDES, 2)
    return Pair(question, replies, dict(zip("ab", order, strict=True)))


def _share(flags: Sequence[bool]) -> str:
    return f"{sum(flags)}/{len(flags)}" if flags else "-"


def _figures(pairs: Sequence[Pair], side: str) -> dict[str, str]:
    replies = [pair.replies[side] for pair in pairs if side in pair.replies]
    marks = [pair.marks[side] for pair in pairs if pair.verdict]
    misspelled = [pair.marks[side] for pair in pairs if pair.verdict and pair.question.name]
    return {
        "Replies": _share([side in pair.replies for pair in pairs]),
        "Right": _share([each.right for each in marks]),
        "Right with a misspelled name": _share([each.right for each in misspelled]),
        "Silent misses from a name": _share([each.silent_miss for each in marks]),
        "With a false or garbled line": _share([bool(each.bad_lines) for each in marks]),
        "Preferred": _share([pair.preferred == side for pair in pairs if pair.verdict]),
        "Preferred or even": _share([pair.preferred in (side, "even") for pair in pairs if pair.verdict]),
        "Execution match": _share([not reply.mismatch for reply in replies]),
        "Calls a question": f"{fmean(reply.model_calls for reply in replies):.2f}" if replies else "-",
        "Input tokens a question": f"{fmean(reply.input_tokens for reply in replies):,.0f}" if replies else "-",
    }


def _summary(pairs: Sequence[Pair]) -> str:
    ours, theirs = (_figures(pairs, side) for side in SIDES)
    lines = ["| | Askrow | LangChain |", "|---|---|---|", *(f"| {row} | {ours[row]} | {theirs[row]} |" for row in ours)]
    marked = [(pair.question.id, pair.marks["askrow"]) for pair in pairs if pair.verdict]
    to_read = {
        "Askrow was wrong in": [name for name, marks in marked if not marks.right],
        "Askrow had a false or garbled line in": [name for name, marks in marked if marks.bad_lines],
        "LangChain was preferred in": [pair.question.id for pair in pairs if pair.preferred == "langchain"],
        "The judge doubts the reference of": [
            pair.question.id for pair in pairs if pair.verdict and pair.verdict.reference_doubtful
        ],
    }
    return "\n".join([*lines, "", *(f"- {what} {', '.join(names)}." for what, names in to_read.items() if names)])


def _transcript(pair: Pair) -> str:
    question = pair.question
    reference = indent(f"{question.sql}\n{listed(question.rows)}", "    ")
    lines = [f"## {question.id} ({question.database}): {question.text}", "Reference:", reference]
    for side, reply in pair.replies.items():
        facts = [reply.status, f"calls: {reply.model_calls}", f"execution: {reply.mismatch or 'match'}"]
        if marks := pair.marks.get(side):
            facts += ["right" if marks.right else "WRONG", *(["SILENT MISS"] if marks.silent_miss else [])]
            facts += [f"BAD LINE “{line}”" for line in marks.bad_lines]
        sql = "" if reply.sql in reply.shown else f"\n[not shown] {reply.sql}"
        lines += [f"**{side}** ({'; '.join(facts)})", indent(reply.shown + sql, "    ")]
    if pair.verdict:
        lines.append(f"Preferred: **{pair.preferred}** (a is {pair.places['a']}). {pair.verdict.reason}")
    return "\n\n".join(lines) + "\n"
