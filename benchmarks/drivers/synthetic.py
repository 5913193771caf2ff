"""Planted causes found first, and drivers claimed where none was planted.

python -m benchmarks.drivers.synthetic [--first SEED] [--count 140]
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.drivers.asking import ask, slices
from benchmarks.drivers.businesses import SHAPES, build


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument(
        "--count", type=int, default=140, help="Of businesses with a cause, and again of those without."
    )
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    runs, right = Counter[tuple[str, bool]](), Counter[tuple[str, bool]]()
    for seed in range(options.first, options.first + options.count):
        for planted in (True, False):
            with tempfile.TemporaryDirectory() as folder:
                business = build(seed, planted, file := Path(folder) / "business.sqlite")
                found = slices(ask(file, business.figure, business.during))
            is_right = found[:1] == [business.cause] * planted
            for shape in (business.shape, "all"):
                runs[shape, planted] += 1
                right[shape, planted] += is_right
            if options.misses and not is_right:
                print(f"  {seed} {business.shape}, {business.effect}: {business.cause}, found {found[:2]}", flush=True)
    print("shape         cause first  driver claimed with none")
    for shape in (*SHAPES, "all"):
        claimed = runs[shape, False] - right[shape, False]
        print(f"{shape:13} {right[shape, True]:7}/{runs[shape, True]:<3} {claimed:21}/{runs[shape, False]}")


if __name__ == "__main__":
    main()
