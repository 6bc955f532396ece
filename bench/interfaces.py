"""Every other query and command, on the embedded log, at a usual size and at ten times that."""

import json
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import data
from harness.daemon import Daemon
from workbench import Bench

SMALL = 50_000


def _median_ms(work: Callable[[], Any], times: int) -> float:
    durations = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        durations.append(time.perf_counter() - started)
    return 1000 * statistics.median(durations)


def _calls(daemon: Daemon) -> dict[str, Callable[[], Any]]:
    gets = [
        "ratings/recommend?user=1",
        "ratings/similar?item=1",
        "ratings/map",
        "ratings/stats",
        "ratings/predictions",
        "traffic/forecast",
        "traffic/series",
        "traffic/history?series=1",
        "traffic/forecast?series=1&steps=336",
        "plays/next?after=1",
        "plays/playlist?start=1",
        "plays/similar?item=1",
        "plays/map",
        "/metrics",
    ]
    event = {"user": 1, "item": 1, "rating": 3}
    others: dict[str, tuple[str, str, Any]] = {
        "a visitor's list": (
            "POST",
            "ratings/recommend",
            {"ratings": [{"item": item, "rating": 4} for item in range(10)]},
        ),
        "rank 100": ("POST", "ratings/rank", {"user": 1, "items": list(range(100))}),
        "score 10 songs": (
            "POST",
            "plays/score",
            {"playlists": [[entry["item"] for entry in daemon.get("plays/next?after=1")["items"]]]},
        ),
        "put a pattern": ("PUT", "traffic/patterns/p", {"label": "p", "values": list(range(24))}),
        "classify": ("POST", "traffic/classify", {"series": "1"}),
        "put an item": ("PUT", "ratings/items/1", {"title": "One"}),
        "erase a user": ("DELETE", "/v1/users/2", None),
        "post 1 event": ("POST", "ratings/events", event),
        "post 1 event and wait": ("POST", "ratings/events?wait=true", event),
        "post 10,000 events and wait": (
            "POST",
            "ratings/events?wait=true",
            json.dumps([{**event, "user": user} for user in range(10_000)]),
        ),
    }

    def call(method: str, path: str, body: Any = None) -> None:
        if (answer := daemon.request(method, path, body)).status != 200:
            raise RuntimeError(f"{path}: {answer.text}")

    return {
        **{path: partial(call, "GET", path) for path in gets},
        **{name: partial(call, *request) for name, request in others.items()},
    }


def other_paths(bench: Bench) -> None:
    for factor in (1, 10):
        size = int(SMALL * factor * bench.scale)
        files = {model: bench.folder / f"{model}-{factor}.csv" for model in ("ratings", "traffic", "plays")}
        data.write_ratings(files["ratings"], 6 * size, size, size)
        data.write_traffic(files["traffic"], 3 * size, size // 50)
        data.write_plays(files["plays"], 3 * size, size)
        with bench.daemon({model: {} for model in files}, on_kafka=False) as daemon:
            daemon.start()

            def command(*arguments: Any, runner: Daemon = daemon) -> None:
                runner.command(*arguments).check_returncode()

            for model, file in files.items():
                bench.record(
                    f"produce {model}, ms, x{factor}", _median_ms(partial(command, "produce", model, file), 1)
                )
            bench.record(
                f"inspect ratings, ms, x{factor}",
                _median_ms(partial(command, "inspect", "ratings", files["ratings"]), 1),
            )
            for name, call in _calls(daemon).items():
                bench.record(f"{name}, ms, x{factor}", _median_ms(call, 11))
            bench.record(
                f"query from the command line, ms, x{factor}",
                _median_ms(partial(command, "query", "ratings", "stats"), 5),
            )
            bench.record(
                f"snapshot save, ms, x{factor}",
                _median_ms(partial(command, "snapshot", "save", "ratings"), 1),
            )
