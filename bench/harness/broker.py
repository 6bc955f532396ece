"""A real Apache Kafka, and an outside client for it."""

import json
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic  # type: ignore[attr-defined]

from .system import ROOT, free_port, until


class Broker:
    """One node, run by scripts/kafka."""

    def __init__(self, folder: Path, port: int = 0, options: Sequence[str] = ()) -> None:
        self.folder = folder
        self.port = port or free_port()
        self.options = options
        self.address = f"127.0.0.1:{self.port}"

    def start(self) -> None:
        subprocess.run(
            [ROOT / "scripts/kafka", "start", self.folder, str(self.port), *self.options], check=True
        )

    def stop(self) -> None:
        subprocess.run([ROOT / "scripts/kafka", "stop", self.folder], check=True)

    @property
    def pid(self) -> int:
        return int((self.folder / "pid").read_text())


class Kafka:
    """Talks to a cluster through confluent-kafka."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.settings: dict[str, Any] = {"bootstrap.servers": address, "log_level": 0}
        self.admin = AdminClient(self.settings)

    def partitions(self, topic: str) -> list[int]:
        found = self.admin.list_topics(timeout=30).topics.get(topic)
        return sorted(found.partitions) if found else []

    def create(self, topic: str, partitions: int = 4, replicas: int = 1, **config: str) -> None:
        self.admin.create_topics([NewTopic(topic, partitions, replicas, config=config)])[topic].result()
        until(lambda: self.partitions(topic))

    def delete(self, topic: str) -> None:
        self.admin.delete_topics([topic])[topic].result()
        until(lambda: not self.partitions(topic))

    def size(self, topic: str) -> int:
        """The offsets in use, over all partitions."""
        consumer = Consumer({**self.settings, "group.id": "unused"})
        return sum(
            consumer.get_watermark_offsets(TopicPartition(topic, number))[1]
            for number in self.partitions(topic)
        )

    def producer(self, **properties: Any) -> Producer:
        return Producer(
            {**self.settings, "partitioner": "murmur2_random", "enable.idempotence": True, **properties}
        )

    def send(self, topic: str, events: Iterable[dict[str, Any]], **properties: Any) -> None:
        """As JSON, keyed by user or series."""
        producer = self.producer(**properties)
        for count, event in enumerate(events, 1):
            producer.produce(topic, json.dumps(event), str(event.get("user", event.get("series"))))
            if count % 50_000 == 0:
                producer.flush()
        producer.flush()

    def consumer(self, topic: str, offset: int = OFFSET_BEGINNING, **properties: Any) -> Consumer:
        """Of committed records, in every partition."""
        consumer = Consumer(
            {
                **self.settings,
                "group.id": "unused",
                "enable.auto.commit": False,
                "fetch.wait.max.ms": 50,
                "fetch.queue.backoff.ms": 10,
                **properties,
            }
        )
        consumer.assign([TopicPartition(topic, number, offset) for number in self.partitions(topic)])
        return consumer

    def messages(self, topic: str) -> list[Message]:
        consumer = self.consumer(topic, **{"enable.partition.eof": True})
        unfinished: set[int | None] = set(self.partitions(topic))
        found: list[Message] = []

        def at_end() -> bool:
            for message in consumer.consume(100_000, 0.05):
                if message.error():
                    unfinished.discard(message.partition())
                else:
                    found.append(message)
            return not unfinished

        until(at_end, 300, pause=0)
        consumer.close()
        return found

    def read(self, topic: str) -> list[Any]:
        return [json.loads(message.value() or b"null") for message in self.messages(topic)]
