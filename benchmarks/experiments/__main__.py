"""Prints the tables of docs/verdicts.md: python -m benchmarks.experiments [TABLE...]"""

import argparse
import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks.experiments.accuracy import accuracy
from benchmarks.experiments.speed import speed
from benchmarks.experiments.verdicts import canaries, false_winners, subjects_needed

TABLES = {
    "accuracy": (accuracy, 1),
    "false-winners": (false_winners, 2000),
    "subjects": (subjects_needed, 1000),
    "canaries": (canaries, 4000),
    "speed": (speed, 1),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--runs", type=int, help="for each row, in place of the table's own number")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table {', '.join(sorted(unknown))}")
    for name in arguments.tables or TABLES:
        table, runs = TABLES[name]
        for place, row in enumerate(table(arguments.seed, arguments.runs or runs)):
            print("|", " | ".join(row), "|", flush=True)
            if not place:
                print("|", " | ".join("---" for _ in row), "|")
        print()


main()
