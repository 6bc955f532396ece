"""Scores the records of a traffic backtest, read from standard input, at each horizon given.

freshet replay traffic FILE --set models.traffic.publish_steps=24 --output - | python3 traffic_accuracy.py 1 24
"""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean, geometric_mean
from typing import Any

WARM_UP_VALUES = 500


@dataclass
class Tally:
    """One series at one horizon. A forecast waits beside the value that was newest when it was made."""

    waiting: dict[int, tuple[dict[str, float], float]] = field(default_factory=dict)
    values: int = 0
    scored: int = 0
    covered: int = 0
    error: float = 0
    naive_error: float = 0

    def add(self, record: dict[str, Any], ahead: int) -> None:
        value = record["value"]
        self.values += 1
        promised = self.waiting.pop(record["ts"], None)
        if promised and self.values > WARM_UP_VALUES:
            point, newest = promised
            self.scored += 1
            self.covered += point["lower"] <= value <= point["upper"]
            self.error += abs(value - point["value"])
            self.naive_error += abs(value - newest)
        for point in record["forecast"][ahead - 1 : ahead]:
            self.waiting[point["ts"]] = (point, value)


def main() -> None:
    horizons: dict[int, dict[str, Tally]] = {int(ahead): defaultdict(Tally) for ahead in sys.argv[1:]}
    for record in map(json.loads, sys.stdin):
        for ahead, by_series in horizons.items():
            by_series[record["series"]].add(record, ahead)
    for ahead, by_series in horizons.items():
        tallies = [tally for tally in by_series.values() if tally.error > 0 and tally.naive_error > 0]
        coverages = [tally.covered / tally.scored for tally in tallies]
        figures = {
            "error_over_naive": geometric_mean(tally.error / tally.naive_error for tally in tallies),
            "mean_coverage": fmean(coverages),
            "lowest_coverage": min(coverages),
        }
        print(
            json.dumps(
                {"steps": ahead, "series": len(tallies)} | {name: round(x, 4) for name, x in figures.items()}
            )
        )


if __name__ == "__main__":
    main()
