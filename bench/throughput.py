"""Events per CPU-second of the whole process: from a file, and from Kafka to Kafka."""

import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import peers
from harness.system import FRESHET, cpu_seconds, until
from workbench import Bench, timed

# The peers make no lists, so they are compared with the cheapest.
VARIANTS: dict[str, dict[str, dict[str, str]]] = {
    "ratings": {
        "sgd": {"method": "sgd", "lists": "trending"},
        "kalman": {"method": "kalman", "lists": "trending"},
        "kalman with personal lists": {},
    },
    "traffic": {"exponential_decay": {"method": "exponential_decay"}, "auto": {}},
    "plays": {"reranked": {}},
}
MEASURES = {"ratings": "rmse", "traffic": "mae", "plays": "hit@10"}
# Enough for a steady rate.
RIVER_EVENTS = {"ratings": 200_000, "traffic": 100_000}

T = TypeVar("T")


def _apart(peer: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(peer, *arguments).result()


def _replay(model: str, method: str, file: Path) -> tuple[dict[str, Any], float]:
    """The report, and CPU seconds."""
    settings = [f"--set=models.{model}.{key}={value}" for key, value in VARIANTS[model][method].items()]
    output, seconds = timed(FRESHET, "replay", model, file, "--json", *settings)
    return json.loads(output), seconds


def replay(bench: Bench) -> None:
    converted = bench.folder / "ratings.vw"
    if not converted.exists():
        with converted.open("w") as file:
            file.writelines(
                f"{event['rating']} |u {event['user']} |i {event['item']}\n"
                for event in bench.events("ratings")
            )
    peer_seconds, peer_rmse = _apart(peers.vowpal_wabbit, converted)
    for model, methods in VARIANTS.items():
        for method in methods:
            report, seconds = _replay(model, method, bench.file(model))
            bench.record(f"replay, {method}: events per CPU-second", report["events"] / seconds)
            bench.record(f"replay, {method}: {MEASURES[model]}", report["accuracy"][MEASURES[model]])
            if model == "ratings":
                bench.record(f"replay, {method}: times Vowpal Wabbit's speed", peer_seconds / seconds)
                count = report["events"]
            if method == "auto":
                river_rate = _apart(peers.snarimax_alone, bench.head(model, RIVER_EVENTS[model]))
                bench.record(
                    "replay, auto: times River's SNARIMAX alone", report["events"] / seconds / river_rate
                )
    bench.record("Vowpal Wabbit: events per CPU-second", count / peer_seconds)
    bench.record("Vowpal Wabbit: rmse", peer_rmse)


def _drain(bench: Bench, model: str, method: str, topic: str, count: int) -> tuple[float, float, float]:
    """CPU seconds, wall seconds and accuracy."""
    with bench.daemon({model: {**VARIANTS[model][method], "topics": topic}}) as daemon:
        daemon.launch()
        until(lambda: daemon.metric("freshet_shard_owner"), pause=0.01)
        started = time.monotonic()
        until(lambda: daemon.metric("freshet_events_total") >= count, 900)
        return (
            cpu_seconds(daemon.process.pid),
            time.monotonic() - started,
            daemon.stats(model)["accuracy"][MEASURES[model]],
        )


def kafka_to_kafka(bench: Bench) -> None:
    for model, methods in VARIANTS.items():
        topic, count = bench.topic(model)
        with bench.pass_through(topic, count) as (process, _):
            started = time.monotonic()
            usage = os.wait4(process.pid, 0)[2]
            bare_cpu, bare_wall = usage.ru_utime + usage.ru_stime, time.monotonic() - started
        bench.record(f"pass-through of {model}: events per CPU-second", count / bare_cpu)
        rates = {}
        for method in methods:
            cpu, wall, accuracy = _drain(bench, model, method, topic, count)
            rates[method] = count / cpu
            bench.record(f"Kafka, {method}: events per CPU-second", count / cpu)
            bench.record(f"Kafka, {method}: % of the pass-through, by CPU", 100 * bare_cpu / cpu)
            bench.record(f"Kafka, {method}: % of the pass-through, by wall time", 100 * bare_wall / wall)
            bench.record(f"Kafka, {method}: {MEASURES[model]}", accuracy)
        if model in RIVER_EVENTS:
            head = bench.head(model, RIVER_EVENTS[model])
            topic, few = bench.topic(model, head)
            river_cpu, error = _apart(peers.river_pipeline, bench.kafka.address, topic, model, few)
            bench.record(f"River pipeline, {model}: events per CPU-second", few / river_cpu)
            measure = f"{MEASURES[model]} over the first {few:,}"
            bench.record(f"River pipeline, {model}: {measure}", error)
            best = list(methods)[-1]
            bench.record(f"{best}: {measure}", _replay(model, best, head)[0]["accuracy"][MEASURES[model]])
            for method, rate in rates.items():
                bench.record(f"Kafka, {method}: times the River pipeline's speed", rate / (few / river_cpu))
