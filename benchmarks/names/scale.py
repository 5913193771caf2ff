"""A million names. Each stage runs in a new process, so that its time and memory are its own."""

import json
import random
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.names.shared import Matcher, lines, make_table, milliseconds, percent, slip


def scale(spelling, home, count, seed, *, distinct_words):
    """With `distinct_words`, each surname is made of two real ones, so that hardly any word repeats."""
    generator = random.Random(seed)
    given, family = lines(spelling / "given-names.values.txt"), lines(spelling / "surnames.values.txt")
    people = {}
    while len(people) < count:
        ending = generator.choice(family)[-4:].lower() if distinct_words else ""
        people[generator.choice(given), generator.choice(family) + ending] = None
    folder = home / "scale"
    folder.mkdir()
    make_table(folder / "people.sqlite", "people", ["first_name", "last_name"], people)
    asked = [
        (f"{first} {slip(last, generator)}", f"{first} {last}") for first, last in generator.sample(list(people), 300)
    ]
    (folder / "asked.json").write_text(json.dumps(asked))

    def stage(name):
        started = time.perf_counter()
        done = subprocess.run([sys.executable, "-m", __name__, name, folder], stdout=subprocess.PIPE, check=True)
        return json.loads(done.stdout) | {"process": time.perf_counter() - started}

    built, opened, looked = stage("build"), stage("open"), stage("look")
    disk = sum(path.stat().st_size for path in (folder / "index").iterdir()) / 1e6
    yield f"{count:,} distinct names, embedded", "", "Processor time"
    yield "Built in", f"{built['process']:.1f} s", f"{built['process_cpu']:.1f} s"
    yield "Peak memory: building / looking up", f"{built['megabytes']:.0f} / {looked['megabytes']:.0f} MB"
    yield "On disk", f"{disk:.0f} MB"
    yield "New process: open and first lookup", f"{opened['seconds']:.2f} s", f"{opened['cpu']:.2f} s"
    yield "The same with Python's start and imports", f"{opened['process']:.2f} s", f"{opened['process_cpu']:.2f} s"
    for name, (first, seconds, cpu) in looked["lookups"].items():
        yield f"{name}: ms, p50 / p95", milliseconds(seconds), milliseconds(cpu)
        if name != "Surname alone":
            yield f"{name}: right one first", percent(first, len(seconds))


def _run_stage(name, folder):
    from agent.database.rights import UNRESTRICTED

    started, used = time.perf_counter(), time.process_time()
    names, asked = Matcher(folder / "people.sqlite", folder).names, json.loads((folder / "asked.json").read_text())
    names.search(asked[0][0], UNRESTRICTED)
    report = {"seconds": time.perf_counter() - started, "cpu": time.process_time() - used, "lookups": {}}

    def in_a_question(text):
        mentions = names.link(f"How much did {text} spend last year?", UNRESTRICTED).mentions
        return mentions[0].candidates if mentions else ()

    ways = {
        "Full name with a slip": lambda text: names.search(text, UNRESTRICTED),
        "Surname alone": lambda text: names.search(text.split()[-1], UNRESTRICTED),
        "Whole question": in_a_question,
    }
    # Each way gets names of its own, so that none finds them cached by another.
    for at, (label, find) in enumerate(ways.items() if name == "look" else ()):
        first, seconds, cpu = 0, [], []
        for text, expected in asked[at :: len(ways)]:
            started, used = time.perf_counter(), time.process_time()
            found = find(text)
            cpu.append(time.process_time() - used)
            seconds.append(time.perf_counter() - started)
            first += bool(found) and found[0].value == expected
        report["lookups"][label] = first, seconds, cpu
    print(json.dumps(report | {"megabytes": _peak_megabytes(), "process_cpu": time.process_time()}))


def _peak_megabytes():
    # On Linux, getrusage would count the peak of the parent process too.
    if (status := Path("/proc/self/status")).exists():
        return next(int(line.split()[1]) for line in lines(status) if line.startswith("VmHWM")) / 1e3
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


if __name__ == "__main__":
    _run_stage(sys.argv[1], Path(sys.argv[2]))
