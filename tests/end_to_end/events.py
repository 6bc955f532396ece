"""Seeded events, and a steady load of them."""

import json
import random
import threading
import time

START_MS = 1_700_000_000_000
HOUR_MS = 3_600_000


def rating(number):
    chance = random.Random(number)
    user, item = chance.randrange(200), chance.randrange(100)
    return {
        "user": f"u{user}",
        "item": f"m{item}",
        "rating": 1 + user % 3 + item % 2 + chance.randrange(2),
        "ts": START_MS + 1000 * number,
    }


def sample(number):
    hour, series = divmod(number, 8)
    return {
        "series": f"s{series}",
        "value": 100 + 5 * (hour % 24) + random.Random(number).randrange(10),
        "ts": START_MS - 10**12 // 2 + HOUR_MS * hour,
    }


def play(number):
    turn, user = divmod(number, 20)
    return {"user": f"u{user}", "item": f"s{(7 * user + turn) % 50}", "ts": START_MS + 1000 * number}


MAKERS = {"ratings": rating, "traffic": sample, "plays": play}


def made(model, count, first=0):
    return [MAKERS[model](number) for number in range(first, first + count)]


class Load:
    """Sends each model's events to its topic while the block runs, and keeps the ids of those stored."""

    def __init__(self, kafka, topics, per_second=1000):
        self.ids = {model: [] for model in topics}
        self._topics = topics
        self._per_tick = per_second // 50
        self._producer = kafka.producer()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run)

    def _run(self):
        number = 0
        while not self._done.is_set():
            for model, topic in self._topics.items():
                for event in made(model, self._per_tick, number):
                    self._producer.produce(
                        topic,
                        json.dumps(event),
                        event.get("user", event.get("series")),
                        on_delivery=self._note(model),
                    )
            number += self._per_tick
            self._producer.poll(0)
            time.sleep(0.02)
        self._producer.flush()

    def _note(self, model):
        return lambda error, message: self.ids[model].append(
            error or f"{message.topic()}/{message.partition()}/{message.offset()}"
        )

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()


def settle(daemon, model, count):
    """Waits until `count` events are learned, committed and visible to readers."""
    daemon.await_events(model, count, 300)
    assert daemon.request("POST", f"{model}/resume?from=start").status == 200
    time.sleep(0.3)


def assert_once_each(kafka, daemon, model, ids):
    settle(daemon, model, len(ids))
    published = [record["id"] for record in kafka.read(f"{daemon.settings['name']}.{model}.predictions")]
    assert len(published) == len(ids) > 0
    assert set(published) == set(ids)
    stats = daemon.stats(model)
    assert (stats["events"], stats["rejected"]) == (len(ids), 0)


QUERIES = {
    "ratings": ["predict?user=u1&item=m1", "recommend?user=u2"],
    "traffic": ["forecast?steps=3"],
    "plays": ["next?user=u1"],
}


def answers(daemon, models):
    return [daemon.get(f"{model}/{query}") for model in models for query in QUERIES[model]]
