"""How many of the terms that questions mean are found in a long glossary, and how many others come with them."""

import argparse
import tempfile
import tomllib
from pathlib import Path

from agent.config.knowledge import Term
from agent.llm.embeddings import open_embedder
from agent.saved.glossary import TermSearch, terms_in


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="`terms`, and sets of wordings with the terms that they mean")
    parser.add_argument("--sets", nargs="*", help="by default, all")
    parser.add_argument("--list", action="store_true", help="print the misses and the false ones")
    options = parser.parse_args()
    sets = tomllib.loads(options.file.read_text("utf-8"))
    glossary = {name: Term(means=means) for name, means in sets.pop("terms").items()}
    with tempfile.TemporaryDirectory() as folder:
        search, embedder = TermSearch(Path(folder)), open_embedder("local", Path(folder))
        ways = {"words": lambda text: (), "words and embeddings": lambda text: search.meant(glossary, text, embedder)}
        for name in options.sets or sets:
            for way, meant in ways.items():
                found = false = 0
                for text, wanted in sets[name].items():
                    given = terms_in(glossary, text, meant(text)).keys()
                    # A term that the meaning of a right one uses is needed too.
                    others = given - terms_in(glossary, "", wanted).keys()
                    found, false = found + len(given & set(wanted)), false + len(others)
                    if options.list and (others or set(wanted) - given):
                        print(f"  {text}: missed {sorted(set(wanted) - given)}, false {sorted(others)}")
                total = sum(map(len, sets[name].values()))
                print(f"{name}, by {way}: {found} of {total} found, {false} false in {len(sets[name])} questions")


if __name__ == "__main__":
    main()
