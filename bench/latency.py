"""Times under a steady load of 10,000 events a second, and at rest."""

import json
import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import get_context

from harness.broker import Kafka
from harness.system import cpu_seconds, resident_bytes, until
from workbench import PARTITIONS, Bench, timed, unique_name

EVENTS_PER_SECOND = 10_000
WARM_UP_SECONDS = 3


def _produce(address: str, topic: str, users: int) -> None:
    producer = Kafka(address).producer(**{"linger.ms": 2})
    started = time.time()
    for sent in range(3600 * EVENTS_PER_SECOND):
        if sent % 20 == 0:
            producer.poll(0)
            time.sleep(max(0, started + sent / EVENTS_PER_SECOND - time.time()))
        user = random.randrange(users)
        event = f'{{"user":"{user}","item":"{sent % 5003}","rating":{1 + sent % 5},"ts":{int(1000 * time.time())}}}'
        producer.produce(topic, event, str(user))


@contextmanager
def steady_ratings(bench: Bench, topic: str, users: int = 50_000) -> Iterator[None]:
    """Each is stamped with the time at which it is sent."""
    process = get_context("spawn").Process(target=_produce, args=(bench.kafka.address, topic, users))
    process.start()
    try:
        time.sleep(WARM_UP_SECONDS)
        yield
    finally:
        process.kill()


def _worst_delay_ms(bench: Bench, source: str, output: str) -> float:
    """The 99th percentile, for a reader of committed records."""
    delays: list[float] = []
    with steady_ratings(bench, source):
        consumer = bench.kafka.consumer(output)
        start = time.time() + WARM_UP_SECONDS
        while time.time() < start + 15:
            messages = consumer.consume(1000, 0.002)
            now = time.time()
            if now > start:
                delays += [
                    1000 * now - json.loads(message.value() or b"")["ts"] for message in messages[::10]
                ]
        consumer.close()
    return sorted(delays)[int(0.99 * len(delays))]


def event_to_prediction(bench: Bench) -> None:
    topics = [unique_name(), unique_name()]
    for topic in topics:
        bench.kafka.create(topic, PARTITIONS)
    with bench.pass_through(topics[0], 10**12) as (_, output):
        bare = _worst_delay_ms(bench, topics[0], output)
    with bench.daemon({"ratings": {"topics": topics[1]}}) as daemon:
        daemon.start()
        ours = _worst_delay_ms(bench, topics[1], f"{daemon.settings['name']}.ratings.predictions")
    bench.record("event to prediction, pass-through: 99th percentile, ms", bare)
    bench.record("event to prediction: 99th percentile, ms", ours)
    bench.record("event to prediction: times the pass-through's", ours / bare)


def _wrk(url: str) -> tuple[float, float]:
    """Requests a second, and the 99th percentile in milliseconds."""
    output, _ = timed("wrk", "--threads", "1", "--connections", "4", "--duration", "3s", "--latency", url)
    found = re.search(r"99%\s+([\d.]+)(us|ms|s).*Requests/sec:\s+([\d.]+)", output, re.DOTALL)
    if not found or "Non-2xx" in output:
        raise RuntimeError(output)
    return float(found[3]), float(found[1]) * {"us": 1e-3, "ms": 1, "s": 1e3}[found[2]]


def http(bench: Bench) -> None:
    live = unique_name()
    bench.kafka.create(live, PARTITIONS)
    series, listener = next(bench.events("traffic"))["series"], next(bench.events("plays"))["user"]
    topics = {"ratings": live, "traffic": bench.topic("traffic")[0], "plays": bench.topic("plays")[0]}
    with bench.daemon({model: {"topics": topic} for model, topic in topics.items()}) as daemon:
        daemon.start()
        for model in ("traffic", "plays"):
            daemon.await_events(model, bench.topic(model)[1] * 9 // 10, 900)
        until(lambda: daemon.metric("freshet_input_lag_records") == 0)
        queries = {
            "predict": "ratings/predict?user=7&item=7",
            "forecast": f"traffic/forecast?series={series}",
            "next": f"plays/next?user={listener}",
        }
        with steady_ratings(bench, live):
            ceiling, _ = _wrk(f"{daemon.url}/healthz")
            bench.record("HTTP /healthz: requests a second", ceiling)
            for name, query in queries.items():
                rate, worst_ms = _wrk(f"{daemon.url}/v1/models/{query}")
                bench.record(f"HTTP {name}: % of /healthz's rate", 100 * rate / ceiling)
                bench.record(f"HTTP {name}: 99th percentile, ms", worst_ms)


def idle(bench: Bench) -> None:
    seconds = 10
    topic = unique_name()
    bench.kafka.create(topic, PARTITIONS)
    for log in ("Kafka", "embedded log"):
        with bench.daemon(
            {model: {"topics": topic} for model in ("ratings", "traffic", "plays")}, log == "Kafka"
        ) as daemon:
            daemon.start()
            time.sleep(WARM_UP_SECONDS)
            before = cpu_seconds(daemon.process.pid)
            time.sleep(seconds)
            bench.record(
                f"idle, {log}: % of a core", 100 * (cpu_seconds(daemon.process.pid) - before) / seconds
            )
            bench.record(f"idle, {log}: MB", resident_bytes(daemon.process.pid) / 1e6)
