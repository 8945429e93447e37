"""The CPU time that 1, 2, 4 and 8 workers spend in all on one backlog of the speed job, in eight partitions.

python -m benchmarks.scaling [--events 8000000] [--seed 0]
"""

from benchmarks.backlog import drain
from benchmarks.rig import options, print_head, print_row, workplace_with_broker
from benchmarks.traffic import Traffic

WORKERS = (1, 2, 4, 8)
WARM_UP = 1_000_000
"""Events that come first and are not measured, since each worker's first fold is part of its start."""


def main():
    arguments, costs = options(__doc__, events=8_000_000, seed=0), []
    traffic, partitions = Traffic(arguments.seed), max(WORKERS)
    count = WARM_UP + arguments.events
    records = [*traffic.requests(count, partitions), *traffic.closing(count, partitions)]
    print_head("workers", "ns an event, in all", "against one", "ns for each further worker", "log bytes an event")
    with workplace_with_broker() as (directory, address):
        for workers in WORKERS:
            drained = drain(directory, address, records, {}, workers=workers, warm_up=WARM_UP)
            traffic.check(drained.summaries)
            costs.append(drained.cpu_seconds / arguments.events * 1e9)
            print_row(
                str(workers),
                f"{costs[-1]:.0f}",
                f"{costs[-1] / costs[0]:.2f}",
                f"{(costs[-1] - costs[0]) / (workers - 1):.0f}" if workers > 1 else "",
                f"{drained.log_bytes / arguments.events:.2f}",
            )


if __name__ == "__main__":
    main()
