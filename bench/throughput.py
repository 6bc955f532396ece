"""Events per CPU-second of the whole process: from a file, and from Kafka to Kafka."""

import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import peers
from harness.system import FRESHET, cpu_seconds, until
from workbench import Bench, timed

METHODS = {"ratings": ["sgd", "kalman"], "traffic": ["exponential_decay", "auto"], "plays": ["reranked"]}
MEASURES = {"ratings": "rmse", "traffic": "mae", "plays": "hit@10"}
# Enough for a steady rate. Their errors are over these events only.
RIVER_EVENTS = {"ratings": 200_000, "traffic": 100_000}


def _apart(peer: Callable[..., tuple[float, float]], *arguments: Any) -> tuple[float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(peer, *arguments).result()


def replay(bench: Bench) -> None:
    converted = bench.folder / "ratings.vw"
    if not converted.exists():
        with converted.open("w") as file:
            file.writelines(
                f"{event['rating']} |u {event['user']} |i {event['item']}\n"
                for event in bench.events("ratings")
            )
    peer_seconds, peer_rmse = _apart(peers.vowpal_wabbit, converted)
    for model, methods in METHODS.items():
        for method in methods:
            output, seconds = timed(
                FRESHET,
                "replay",
                model,
                bench.file(model),
                "--json",
                "--set",
                f"models.{model}.method={method}",
            )
            report = json.loads(output)
            bench.record(f"replay, {method}: events per CPU-second", report["events"] / seconds)
            bench.record(f"replay, {method}: {MEASURES[model]}", report["accuracy"][MEASURES[model]])
            if model == "ratings":
                bench.record(f"replay, {method}: times Vowpal Wabbit's speed", peer_seconds / seconds)
                count = report["events"]
    bench.record("Vowpal Wabbit: events per CPU-second", count / peer_seconds)
    bench.record("Vowpal Wabbit: rmse", peer_rmse)


def _drain(bench: Bench, model: str, method: str, topic: str, count: int) -> tuple[float, float, float]:
    """CPU seconds, wall seconds and accuracy."""
    with bench.daemon({model: {"method": method, "topics": topic}}) as daemon:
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
    for model, methods in METHODS.items():
        topic, count = bench.topic(model)
        with bench.pass_through(topic, count) as (process, _):
            started = time.monotonic()
            usage = os.wait4(process.pid, 0)[2]
            bare_cpu, bare_wall = usage.ru_utime + usage.ru_stime, time.monotonic() - started
        bench.record(f"pass-through of {model}: events per CPU-second", count / bare_cpu)
        for method in methods:
            cpu, wall, accuracy = _drain(bench, model, method, topic, count)
            bench.record(f"Kafka, {method}: events per CPU-second", count / cpu)
            bench.record(f"Kafka, {method}: % of the pass-through, by CPU", 100 * bare_cpu / cpu)
            bench.record(f"Kafka, {method}: % of the pass-through, by wall time", 100 * bare_wall / wall)
            bench.record(f"Kafka, {method}: {MEASURES[model]}", accuracy)
        if model in RIVER_EVENTS:
            few = min(count, RIVER_EVENTS[model])
            river_cpu, error = _apart(peers.river_pipeline, bench.kafka.address, topic, model, few)
            bench.record(f"River pipeline, {model}: events per CPU-second", few / river_cpu)
            bench.record(f"River pipeline, {model}: {MEASURES[model]}", error)
            bench.record(
                f"Kafka, {methods[-1]}: times the River pipeline's speed", count / cpu / (few / river_cpu)
            )
