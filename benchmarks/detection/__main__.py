"""Prints the tables of docs/detection.md: `python -m benchmarks.detection [TABLE...] [--seed N]`."""

import argparse
import zlib

import numpy as np

from benchmarks.detection.costs import cost_table, youth_table
from benchmarks.detection.cusum import cusum_table
from benchmarks.detection.prometheus import prometheus_table
from benchmarks.detection.promises import change_table, threshold_table
from benchmarks.detection.real import real_table

TABLES = {
    "change": change_table,
    "threshold": threshold_table,
    "cusum": cusum_table,
    "prometheus": prometheus_table,
    "real": real_table,
    "youth": youth_table,
    "cost": cost_table,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}; all by default")
    parser.add_argument("--seed", type=int, default=1812)
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"no such table: {', '.join(sorted(unknown))}")
    for name in arguments.tables or TABLES:
        rows = TABLES[name](np.random.default_rng([arguments.seed, zlib.crc32(name.encode())]))
        header = next(rows)
        print(f"\n{name}\n\n{_line(header)}\n{_line(['---'] * len(header))}")
        for row in rows:
            print(_line(row), flush=True)


def _line(cells):
    return f"| {' | '.join(map(str, cells))} |"


main()
