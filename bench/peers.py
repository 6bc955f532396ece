"""The peers at their best. Each runs in a process of its own, and leaves its start-up out of its time."""

import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.broker import Kafka

Event = dict[str, Any]


def vowpal_wabbit(file: Path) -> tuple[float, float]:
    """CPU seconds and RMSE of its native loop over a file in its own format."""
    import vowpalwabbit

    # On separate cores, its parser and learner spend most of their time waking each other.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    started = time.process_time()
    workspace = vowpalwabbit.Workspace(
        f"-d {file} --rank 10 -q ui -b 20 -l 0.05 --power_t 0 --l2 1e-6 --quiet"
    )
    workspace.run_parser()
    return time.process_time() - started, (
        workspace.get_sum_loss() / workspace.get_weighted_examples()
    ) ** 0.5


def _biased_mf() -> Callable[[Event], float]:
    from river import reco

    model: Any = reco.BiasedMF(n_factors=10, seed=1)

    def step(event: Event) -> float:
        predicted = float(model.predict_one(event["user"], event["item"]))
        model.learn_one(event["user"], event["item"], event["rating"])
        return predicted

    return step


def _snarimax() -> Callable[[Event], float]:
    from river import time_series

    models: dict[str, Any] = {}

    def step(event: Event) -> float:
        model = models.get(event["series"])
        if model is None:
            model = models[event["series"]] = time_series.SNARIMAX(p=4, d=0, q=0, m=24, sp=2)
        predicted = float(model.forecast(1)[0])
        model.learn_one(event["value"])
        return predicted

    return step


def snarimax_alone(file: Path) -> float:
    """Events per CPU-second, with the events already in memory."""
    step, events = _snarimax(), [json.loads(line) for line in file.read_text().splitlines()]
    started = time.process_time()
    for event in events:
        step(event)
    return len(events) / (time.process_time() - started)


def river_pipeline(address: str, topic: str, model: str, count: int) -> tuple[float, float]:
    """CPU seconds, and RMSE for ratings or MAE for traffic, of batched consume, learn and produce."""
    step, field, power = (_biased_mf(), "rating", 2) if model == "ratings" else (_snarimax(), "value", 1)
    kafka = Kafka(address)
    output = f"{topic}-river-{time.time_ns()}"
    kafka.create(output, 1)
    consumer, producer = kafka.consumer(topic), kafka.producer()
    started = time.process_time()
    done, error = 0, 0.0
    while done < count:
        for message in consumer.consume(min(1000, count - done), 1):
            event = json.loads(message.value() or b"")
            event["predicted"] = step(event)
            error += abs(event["predicted"] - event[field]) ** power
            producer.produce(output, json.dumps(event), message.key())
            done += 1
        producer.poll(0)
    producer.flush()
    return time.process_time() - started, (error / count) ** (1 / power)
