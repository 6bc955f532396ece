"""What the sections of the benchmark share: data, a broker, and the table of results."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import data
from harness.broker import Broker, Kafka
from harness.daemon import Daemon
from harness.system import BUILD, FRESHET

PARTITIONS = 4


def unique_name() -> str:
    return "b" + uuid.uuid4().hex[:8]


def timed(*command: str | Path) -> tuple[str, float]:
    """A command's output and CPU seconds."""
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    assert process.stdout
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command} failed")
    return output, usage.ru_utime + usage.ru_stime


class Bench:
    def __init__(self, folder: Path, real_data: Path | None, scale: float) -> None:
        self.folder = folder
        self.scale = scale
        self.broker = Broker(folder / "kafka")
        self._real_data = real_data
        self._topics: dict[Path, str] = {}
        self._results: dict[str, list[float]] = {}

    def record(self, name: str, value: float) -> None:
        self._results.setdefault(name, []).append(value)
        print(f"{name}: {value:,.4g}", file=sys.stderr)

    def table(self) -> str:
        def text(value: float) -> str:
            return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"

        rows = [
            f"| {name} | {text(statistics.median(values))} | {text(min(values))} to {text(max(values))} |"
            for name, values in self._results.items()
        ]
        return "\n".join(["| Measure | Median | Range |", "|---|---|---|", *rows])

    @cached_property
    def kafka(self) -> Kafka:
        if "TEST_BROKERS" in os.environ:
            return Kafka(os.environ["TEST_BROKERS"])
        self.broker.start()
        return Kafka(self.broker.address)

    def file(self, model: str) -> Path:
        path = (self._real_data or self.folder) / f"{model}.csv"
        if not path.exists() and not self._real_data:
            if model == "ratings":
                data.write_ratings(path, int(3e6 * self.scale), 50_000, 20_000)
            elif model == "traffic":
                data.write_traffic(path, int(2e6 * self.scale), 100)
            else:
                data.write_plays(path, int(5e5 * self.scale), 30_000)
        return path

    def head(self, model: str, count: int) -> Path:
        """A file of the first events of a model's file."""
        path = self.folder / f"{model}-first-{count}.jsonl"
        if not path.exists():
            path.write_text("".join(json.dumps(event) + "\n" for event in islice(self.events(model), count)))
        return path

    def events(self, model: str) -> Iterator[dict[str, Any]]:
        """As Freshet reads them."""
        with subprocess.Popen(
            [FRESHET, "inspect", model, self.file(model), "--events"],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as inspect:
            assert inspect.stdout
            yield from map(json.loads, inspect.stdout)

    def topic(self, model: str, file: Path | None = None) -> tuple[str, int]:
        """The topic that holds a file, by default the model's, and its number of events."""
        file = file or self.file(model)
        if file not in self._topics:
            topic = self._topics[file] = unique_name()
            self.kafka.create(topic, PARTITIONS)
            timed(FRESHET, "produce", model, file, "--brokers", self.kafka.address, "--topic", topic)
        return self._topics[file], self.kafka.size(self._topics[file])

    @contextmanager
    def daemon(self, models: dict[str, Any], on_kafka: bool = True) -> Iterator[Daemon]:
        """Not yet started."""
        name = unique_name()
        daemon = Daemon(
            self.folder / name,
            {"name": name, "models": models, "kafka": {"brokers": self.kafka.address} if on_kafka else {}},
        )
        try:
            yield daemon
        finally:
            if hasattr(daemon, "process"):
                daemon.kill()
            shutil.rmtree(self.folder / name)
            for topic in self.kafka.admin.list_topics(timeout=30).topics if on_kafka else []:
                if topic.startswith(name):
                    self.kafka.delete(topic)

    @contextmanager
    def pass_through(self, topic: str, count: int) -> Iterator[tuple["subprocess.Popen[bytes]", str]]:
        """The process, once it reads, and the topic that it writes."""
        output = unique_name()
        self.kafka.create(output, 1)
        process = subprocess.Popen(
            [BUILD / "bench_pass_through", self.kafka.address, topic, str(PARTITIONS), output, str(count)],
            stdout=subprocess.PIPE,
        )
        assert process.stdout
        process.stdout.readline()
        try:
            yield process, output
        finally:
            process.kill()
            self.kafka.delete(output)
