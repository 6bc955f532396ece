"""Several instances on real brokers. ROUNDS=30 makes the long run."""

import itertools
import json
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka import OFFSET_END

from events import MAKERS, Load, answers, assert_once_each, made, settle
from harness.broker import Kafka
from harness.system import free_port, until


def sharded(kafka, name, shards):
    for model in MAKERS:
        kafka.create(f"{name}-{model}")
    return {model: {"topics": f"{name}-{model}", "shards": shards} for model in MAKERS}


def owners(daemon):
    return [shard["owner"] and shard["owner"]["url"] for shard in daemon.get("/v1/cluster")["shards"]]


def start_together(daemons):
    for daemon in daemons:
        daemon.launch()
    for daemon in daemons:
        daemon.await_ready()
    until(lambda: all(found := owners(daemons[0])) and len(set(found)) == min(len(daemons), len(found)))


def test_kills_freezes_and_joins_lose_and_repeat_nothing(kafka, new_daemon, name, tmp_path):
    models = sharded(kafka, name, 2)
    daemons = [new_daemon(kafka, models=models, snapshots={"interval": "3s"}) for _ in range(3)]
    start_together(daemons)
    chance = random.Random(1)
    with Load(kafka, {model: block["topics"] for model, block in models.items()}, 250) as load:
        for turn in range(int(os.environ.get("ROUNDS", 3))):
            victim = chance.choice(daemons)
            if turn % 3 == 0:
                victim.kill(lose_disk=True)
            elif turn % 3 == 1:
                victim.process.send_signal(signal.SIGSTOP)
                time.sleep(chance.uniform(3, 5))
                victim.process.send_signal(signal.SIGCONT)
            else:
                victim.stop()
            time.sleep(chance.uniform(0, 3))
            if victim.process.poll() is not None:
                victim.start()
            time.sleep(chance.uniform(0, 2))
    for model in models:
        assert_once_each(kafka, daemons[0], model, load.ids[model])
    for daemon in daemons:
        for model in models:
            daemon.await_events(model, len(load.ids[model]))
        assert answers(daemon, models) == answers(daemons[0], models)

    (tmp_path / "traffic.jsonl").write_text(
        "\n".join(map(json.dumps, made("traffic", len(load.ids["traffic"]))))
    )
    alone = daemons[0].command(
        "query", "traffic", "forecast", "steps=3", "--from", tmp_path / "traffic.jsonl"
    )
    assert [json.loads(alone.stdout)] == answers(daemons[0], ["traffic"])


def test_a_follower_takes_over_from_a_lost_or_stopped_owner(kafka, new_daemon, name):
    """With default settings. `pytest -s` shows the pauses."""
    kafka.create(name)
    daemons = [new_daemon(kafka, cluster={}) for _ in range(2)]
    start_together(daemons)
    predictions = kafka.consumer(f"{name}.ratings.predictions", OFFSET_END)
    with Load(kafka, {"ratings": name}) as load:
        for ending in ("kill", "stop"):
            [owner] = until(lambda: [daemon for daemon in daemons if daemon.url in owners(daemons[0])])
            until(lambda: predictions.consume(10**6, 0.5))
            ended = time.time()
            getattr(owner, ending)()
            stamps = [ended]
            while stamps[-1] < time.time() - 0.5 or stamps[-1] < ended + 2:
                stamps += [message.timestamp()[1] / 1000 for message in predictions.consume(10**6, 0.1)]
                assert time.time() < ended + 120
            pause = max(b - a for a, b in itertools.pairwise(stamps))
            print(f"after a {ending}, predictions paused for {pause:.2f} s")
            owner.start()
            time.sleep(2)
    assert_once_each(kafka, daemons[0], "ratings", load.ids["ratings"])


def test_without_replicas_any_instance_takes_events_commands_and_queries(kafka, new_daemon, name):
    models = sharded(kafka, name, 2)
    first, second = daemons = [new_daemon(kafka, models=models, replicate=False) for _ in range(2)]
    start_together(daemons)
    for model in models:
        assert first.post(model, made(model, 1000))["accepted"] == second.stats(model)["events"] == 1000
    assert answers(first, models) == answers(second, models)
    assert all(shard["followers"] == [] for shard in first.get("/v1/cluster")["shards"])
    best = second.get("ratings/recommend?user=u2")["items"][0]["item"]
    first.call("PUT", f"ratings/items/{best}", {"hidden": True})
    assert best not in [item["item"] for item in second.get("ratings/recommend?user=u2")["items"]]
    for user in ("u1", "u2", "u3", "u4"):
        first.call("DELETE", f"/v1/users/{user}")
        assert second.get(f"plays/next?user={user}")["source"] == "popular"


def test_multiplying_the_shards_keeps_what_was_learned(kafka, new_daemon, name):
    daemon = new_daemon(kafka, models=sharded(kafka, name, 1))
    daemon.start()
    for model in MAKERS:
        kafka.send(f"{name}-{model}", made(model, 1000))
        settle(daemon, model, 1000)
    queries = ["ratings/predict?user=u1&item=m1", "ratings/predict?user=u2&item=m1", "traffic/forecast"]
    before = [daemon.get(query) for query in queries]
    daemon.stop()
    for block in daemon.settings["models"].values():
        block["shards"] = 4
    daemon.start()
    assert [daemon.get(query) for query in queries] == before
    for model in MAKERS:
        kafka.send(f"{name}-{model}", made(model, 1000, 1000))
        settle(daemon, model, 2000)
        assert len(kafka.read(f"{name}.{model}.predictions")) == daemon.stats(model)["events"] == 2000


def test_an_instance_with_other_settings_follows_the_journal_and_says_so(kafka, new_daemon, name):
    kafka.create(name)
    first = new_daemon(kafka)
    first.start()
    first.post("ratings", made("ratings", 100))
    second = new_daemon(kafka, models={"ratings": {"topics": name, "publish_top": 3}})
    second.start()
    assert "disagree" in second.log.read_text()
    assert first.get("/v1/cluster")["settings_agree"] is False
    first.stop()
    second.post("ratings", made("ratings", 1, 100))
    settle(second, "ratings", 101)
    assert not any("recommended" in record for record in kafka.read(f"{name}.ratings.predictions"))


def test_one_of_three_brokers_dies_and_nothing_is_lost(new_broker, new_daemon, name):
    ports = [free_port() for _ in range(3)]
    voters = ",".join(f"{node}@127.0.0.1:{port + 1}" for node, port in enumerate(ports))
    shared = [
        f"controller.quorum.voters={voters}",
        "controller.quorum.bootstrap.servers=",
        "offsets.topic.replication.factor=3",
        "transaction.state.log.replication.factor=3",
        "transaction.state.log.min.isr=2",
    ]
    brokers = [
        new_broker(port, [f"node.id={node}", *shared, "--", "--cluster-id", "MkU3OEVBNTcwNTJENDM2Qk"])
        for node, port in enumerate(ports)
    ]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda broker: broker.start(), brokers))
    kafka = Kafka(",".join(broker.address for broker in brokers))
    until(lambda: len(kafka.admin.list_topics(timeout=30).brokers) == 3)
    kafka.create(name, 6, 3)
    daemon = new_daemon(kafka, cluster={})
    daemon.start()
    with Load(kafka, {"ratings": name}, 250) as load:
        daemon.await_events("ratings", 500)
        journal = kafka.admin.list_topics(timeout=30).topics[f"{name}.ratings.journal"].partitions[0]
        assert len(journal.replicas) == 3
        os.kill(brokers[journal.leader].pid, signal.SIGKILL)
        daemon.await_events("ratings", len(load.ids["ratings"]) + 1000, 300)
    assert_once_each(kafka, daemon, "ratings", load.ids["ratings"])
    before = answers(daemon, ["ratings"])
    daemon.kill(lose_disk=True)
    daemon.start()
    assert answers(daemon, ["ratings"]) == before
    for broker in brokers:
        if broker is not brokers[journal.leader]:
            os.kill(broker.pid, signal.SIGKILL)  # Without a quorum, a clean stop takes minutes.
