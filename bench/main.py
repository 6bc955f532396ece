"""Measures Freshet beside its peers, and prints a table. Progress goes to standard error."""

import argparse
import tempfile
from pathlib import Path

import interfaces
import latency
import state
import throughput
from workbench import Bench

SECTIONS = {
    "replay": throughput.replay,
    "kafka": throughput.kafka_to_kafka,
    "latency": latency.event_to_prediction,
    "http": latency.http,
    "idle": latency.idle,
    "restart": state.restart_and_snapshot,
    "memory": state.memory_limit,
    "others": interfaces.other_paths,
}


def main() -> None:
    parser = argparse.ArgumentParser("bench/run", description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; by default all"
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the made-up data")
    parser.add_argument(
        "--data", type=Path, help="a folder with ratings.csv, traffic.csv and plays.csv, in time order"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory(prefix="freshet-bench-") as folder:
        bench = Bench(Path(folder), arguments.data, arguments.scale)
        try:
            for section in arguments.sections or SECTIONS:
                for _ in range(arguments.runs):
                    SECTIONS[section](bench)
        finally:
            bench.broker.stop()
        print(bench.table())


if __name__ == "__main__":
    main()
