"""The lemmas in `literature/`, each tried once with no hints, as a Markdown table.

    python benchmarks/lemmas.py [--limit SECONDS] [NAME ...]

A file there defines `claim`, `on` and `expected`. They were model-written from memory of the papers, and tested by
exact evaluation at small sizes; their citations have not been compared with the originals.
"""

import argparse
import runpy
import sys
from pathlib import Path

import exactnets as en


def main(names, limit):
    paths = sorted(Path(__file__).with_name("literature").glob("*.py"))
    print("| Lemma | Expected | Result | Seconds |\n|---|---|---|---|")
    is_wrong = False
    for path in (path for path in paths if path.stem in names or not names):
        lemma = runpy.run_path(str(path))
        result = en.prove(lemma["claim"], on=lemma["on"], timeout=limit)
        print(f"| {path.stem} | {lemma['expected']} | {result.status} | {result.seconds:.1f} |", flush=True)
        is_wrong |= result.status not in (lemma["expected"], "unknown")
    return int(is_wrong)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--limit", type=float, default=30, help="seconds for each lemma")
    sys.exit(main(**vars(parser.parse_args())))
