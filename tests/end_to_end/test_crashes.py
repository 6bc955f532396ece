"""Kills under load, on a real broker. KILLS=100 makes the long run."""

import os
import random
import signal
import time

from events import MAKERS, Load, answers, assert_once_each, made, settle
from harness.broker import Kafka
from harness.system import until


def test_kills_at_random_moments_lose_and_repeat_nothing(kafka, new_daemon, name):
    topics = {model: f"{name}-{model}" for model in MAKERS}
    for topic in topics.values():
        kafka.create(topic)
    daemon = new_daemon(
        kafka,
        models={model: {"topics": topic} for model, topic in topics.items()},
        snapshots={"interval": "500ms"},
    )
    chance = random.Random(1)
    with Load(kafka, topics, 500) as load:
        for kill in range(int(os.environ.get("KILLS", 6))):
            daemon.launch()
            # A third fall within start-up and recovery.
            if kill % 3 != 0:
                daemon.await_ready()
                until(lambda: daemon.metric("freshet_shard_owner") > 0)
            time.sleep(chance.uniform(0, 1.5))
            daemon.kill(lose_disk=kill % 4 == 1)
    daemon.start()
    for model in topics:
        assert_once_each(kafka, daemon, model, load.ids[model])
    before = answers(daemon, topics)
    for lose_disk in (False, True):
        daemon.kill(lose_disk)
        daemon.start()
        assert answers(daemon, topics) == before


def test_the_daemon_waits_for_a_broker_and_outlasts_its_death(new_broker, new_daemon, name):
    broker = new_broker()
    kafka = Kafka(broker.address)
    daemon = new_daemon(kafka)
    daemon.launch()
    until(lambda: "waiting for the log" in daemon.log.read_text())
    assert (daemon.request("GET", "/healthz").status, daemon.request("GET", "/readyz").status) == (200, 503)
    broker.start()
    kafka.create(name)
    with Load(kafka, {"ratings": name}, 500) as load:
        daemon.await_events("ratings", 500)
        os.kill(broker.pid, signal.SIGKILL)
        daemon.request("GET", "/v1/cluster")  # Leaves librdkafka with a request that was given up on.
        time.sleep(float(os.environ.get("OUTAGE_SECONDS", 1)))
        broker.start()
        daemon.await_events("ratings", len(load.ids["ratings"]) + 500)
    assert_once_each(kafka, daemon, "ratings", load.ids["ratings"])


def test_state_from_another_cluster_is_not_taken_up_in_silence(kafka, new_daemon, name):
    kafka.create(name)
    kafka.send(name, made("ratings", 10))
    daemon = new_daemon(kafka)
    daemon.start()
    settle(daemon, "ratings", 10)
    daemon.stop()
    for topic in ("journal", "snapshots", "manifests", "inbox"):
        kafka.delete(f"{name}.ratings.{topic}")
    daemon.launch()
    until(lambda: "on another cluster" in daemon.log.read_text())
    assert daemon.request("GET", "/readyz").status != 200
