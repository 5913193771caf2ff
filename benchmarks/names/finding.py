"""Whether the right value comes first, in whole questions and for real variants of names."""

import time
from contextlib import closing

from agent.database.rights import UNRESTRICTED
from agent.entities.live import LiveTable
from benchmarks.names.shared import Matcher, cases, lines, make_table, milliseconds, percent


def questions(spelling, databases, home, indexes, baselines, misses):
    asked = cases(spelling / "questions.jsonl")
    named = [case for case in asked if case["expected"]]
    values = {}
    yield "Whole questions", "First", "First, lower case", "Sure and wrong", "The same, lower case", "ms, p50 / p95"
    for label, url in indexes.items():
        first, wrong, seconds = [0, 0], [0, 0], []
        for name in sorted({case["db"] for case in asked}):
            with closing(Matcher(databases / f"{name}.sqlite", home, url)) as matcher:
                values[name] = _values(matcher)
                for case in (case for case in asked if case["db"] == name):
                    for lower, text in enumerate((case["question"], case["question"].lower())):
                        started = time.perf_counter()
                        mentions = matcher.names.link(text, UNRESTRICTED).mentions
                        seconds += [] if lower else [time.perf_counter() - started]
                        found = sorted((c for one in mentions for c in one.candidates), key=lambda c: -c.score)
                        is_first = bool(found) and found[0].value == case["expected"]
                        is_wrong = any(one.sure and one.value != case["expected"] for one in found)
                        first[lower] += is_first
                        wrong[lower] += is_wrong
                        if is_wrong or (case["expected"] and not is_first):
                            misses(text, case["expected"], [(c.value, round(c.score, 2), c.sure) for c in found[:3]])
        rates = *(percent(n, len(named)) for n in first), *(percent(n, len(asked)) for n in wrong)
        yield label, *rates, milliseconds(seconds)
    for label, build in baselines.items():
        searches = {name: build(stored) for name, stored in values.items()}
        for given in ("question", "mention"):
            ranks, seconds = _ranks((searches[case["db"]], case[given], case["expected"]) for case in named)
            rate = percent(ranks.count(0), len(named))
            yield label + (", told the name" if given == "mention" else ""), rate, rate, "", "", milliseconds(seconds)


def variants_of(kind, column, spelling, home, indexes, baselines):
    variants, values = cases(spelling / f"{kind}.jsonl"), lines(spelling / f"{kind}.values.txt")
    make_table(home / f"{kind}.sqlite", "people", [column], zip(values))
    yield f"{len(variants)} variants among {len(values):,} {kind}", "First", "Top five", "ms, p50 / p95"

    def row(label, search):
        ranks, seconds = _ranks((search, case["query"], case["expected"]) for case in variants)
        top = sum(rank is not None for rank in ranks)
        return label, percent(ranks.count(0), len(ranks)), percent(top, len(ranks)), milliseconds(seconds)

    for label, url in indexes.items():
        with closing(Matcher(home / f"{kind}.sqlite", home, url)) as matcher:
            matcher.names.ensure()
            yield row(label, lambda text, names=matcher.names: [one.value for one in names.search(text, UNRESTRICTED)])
    for label, build in baselines.items():
        yield row(label, build(values))


def _ranks(trials):
    ranks, seconds = [], []
    for search, text, expected in trials:
        started = time.perf_counter()
        found = search(text)[:5]
        seconds.append(time.perf_counter() - started)
        ranks.append(found.index(expected) if expected in found else None)
    return ranks, seconds


def _values(matcher):
    database = matcher.databases["main"]
    return sorted(
        {
            " ".join(parts)
            for source in matcher.names.refresh().sources
            for parts in LiveTable(database, UNRESTRICTED, source.table).texts(source.columns, rows=100_000)
            if any(parts)
        }
    )
