"""One daemon on a real broker."""

import json
import signal
import time

import pytest
from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions, ResourceType

from events import MAKERS, made, settle
from harness.broker import Kafka
from harness.system import ROOT, until

CASES = ROOT / "tests/daemon/input/cases"


def test_each_event_gives_one_prediction_and_the_metrics_agree(kafka, new_daemon, name):
    daemon = new_daemon(kafka, models={model: {"topics": f"{name}-{model}"} for model in MAKERS})
    daemon.start()
    until(lambda: "waiting for the topic" in daemon.log.read_text())
    for model in MAKERS:
        kafka.create(f"{name}-{model}")
        kafka.send(f"{name}-{model}", [*made(model, 2000), {"user": "nothing else"}])
    for model in MAKERS:
        settle(daemon, model, 2000)
        messages = kafka.messages(f"{name}.{model}.predictions")
        records = [json.loads(message.value()) for message in messages]
        assert len({record["id"] for record in records}) == len(records) == 2000
        assert messages[0].key().decode() == records[0].get("user", records[0].get("series"))
        assert daemon.metric("freshet_events_total", model=model, outcome="learned") == 2000
        assert daemon.metric("freshet_events_total", model=model, outcome="rejected") == 1
        assert kafka.read(f"{name}.{model}.rejected")[0]["original"] == '{"user": "nothing else"}'
        page = daemon.get(f"{model}/predictions?limit=1500")
        assert (
            page["records"] + daemon.get(f"{model}/predictions?limit=1500&after={page['next']}")["records"]
            == records
        )

    def reported():
        group = f"{name}.ratings"
        found = kafka.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])[group].result()
        return sum(partition.offset for partition in found.topic_partitions) == 2001

    until(reported)


def test_a_backlog_gives_the_predictions_of_the_file(kafka, new_daemon, name, tmp_path):
    events = made("ratings", 30_000)
    kafka.create(name, 8)
    kafka.send(name, events)
    daemon = new_daemon(kafka)
    daemon.start()
    settle(daemon, "ratings", len(events))
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
    replayed = daemon.command(
        "replay", "ratings", tmp_path / "events.jsonl", "--output", "-"
    ).stdout.splitlines()
    assert [record["predicted"] for record in kafka.read(f"{name}.ratings.predictions")] == [
        json.loads(line)["predicted"] for line in replayed
    ]


def test_compressed_topics_tombstones_and_aborted_transactions(kafka, new_daemon, name):
    kafka.create(name)
    for number, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        kafka.send(name, made("ratings", 500, 500 * number), **{"compression.type": codec, "linger.ms": 100})
    producer = kafka.producer(**{"transactional.id": name})
    producer.init_transactions()
    for value, end in [
        (json.dumps(made("ratings", 1)[0]), producer.abort_transaction),
        (None, producer.commit_transaction),
    ]:
        producer.begin_transaction()
        producer.produce(name, value, "u1")
        producer.flush()
        end()
    daemon = new_daemon(kafka)
    daemon.start()
    settle(daemon, "ratings", 2000)
    stats = daemon.stats("ratings")
    assert (stats["events"], stats["skipped"], stats["rejected"], stats["lag"]) == (2000, 1, 0, 0)


UNPUBLISHED = {"action", "ms_played", "artist"}


def test_the_json_cases_read_the_same_from_a_topic(kafka, new_daemon, name):
    cases = [
        case for case in json.loads((CASES / "cases.json").read_text()) if case["file"].endswith(".jsonl")
    ]
    kinds = {"ratings": "rating", "traffic": "traffic", "plays": "play"}
    models = {}
    producer = kafka.producer()
    for number, case in enumerate(cases):
        models[f"m{number}"] = {
            "kind": kinds[case["model"]],
            **case.get("settings", {}),
            "topics": f"{name}-{number}",
        }
        kafka.create(f"{name}-{number}", 1)
        for line in (CASES / case["file"]).read_bytes().splitlines():
            producer.produce(f"{name}-{number}", line)
    producer.flush()
    daemon = new_daemon(kafka, models=models)
    daemon.start()
    for model, case in zip(models, cases, strict=True):
        inspected = daemon.command("inspect", model, "--events").stdout.splitlines()
        assert [
            {key: value for key, value in json.loads(line).items() if key != "event_id"} for line in inspected
        ] == case["events"]
        settle(daemon, model, len(case["events"]))
        assert daemon.stats(model)["events"] == len(case["events"])
        if "aggregate" not in models[model]:
            records = kafka.read(f"{name}.{model}.predictions")
            for record, event in zip(records, case["events"], strict=True):
                assert {key: record[key] for key in event.keys() - UNPUBLISHED} == {
                    key: event[key] for key in event.keys() - UNPUBLISHED
                }
        assert case.get("says", "") in json.dumps(kafka.read(f"{name}.{model}.rejected"))


def test_keys_headers_record_times_and_the_registry_prefix(kafka, new_daemon, name):
    kafka.create(name, 1)
    producer = kafka.producer()
    now = int(time.time() * 1000)
    producer.produce(name, b'\0\0\0\0\x07{"rating":4}', "u1", headers={"film": "m1"}, timestamp=now)
    producer.produce(name, b"\0\0\0\0\x07\x04u1\x04m1\x08", "u1")
    producer.flush()
    daemon = new_daemon(
        kafka,
        models={"ratings": {"topics": name, "input": {"fields": {"user": "@key", "item": "@header.film"}}}},
    )
    daemon.start()
    settle(daemon, "ratings", 1)
    [record] = kafka.read(f"{name}.ratings.predictions")
    assert (record["user"], record["item"], record["ts"]) == ("u1", "m1", now)
    assert "Avro" in kafka.read(f"{name}.ratings.rejected")[0]["reason"]


def test_added_partitions_are_picked_up(kafka, new_daemon, name):
    kafka.create(name, 1)
    daemon = new_daemon(kafka)
    daemon.start()
    kafka.send(name, made("ratings", 100))
    daemon.await_events("ratings", 100)
    kafka.admin.create_partitions([NewPartitions(name, 4)])[name].result()
    until(lambda: len(kafka.partitions(name)) == 4)
    kafka.send(name, made("ratings", 100, 100))
    settle(daemon, "ratings", 200)
    assert {record["id"].split("/")[1] for record in kafka.read(f"{name}.ratings.predictions")} == set("0123")


@pytest.mark.parametrize("loss", ["retention", "made anew", "made anew while running"])
def test_lost_input_stops_that_model_until_it_is_resumed(kafka, new_daemon, name, loss):
    kafka.create(name, 1)
    kafka.send(name, made("ratings", 100))
    daemon = new_daemon(kafka, models={"ratings": {"topics": name}, "plays": {"topics": []}})
    daemon.start()
    settle(daemon, "ratings", 100)
    if loss != "made anew while running":
        daemon.stop()
    if loss == "retention":
        kafka.send(name, made("ratings", 300, 100))
        next(iter(kafka.admin.delete_records([TopicPartition(name, 0, 200)]).values())).result()
    else:
        kafka.delete(name)
        kafka.create(name, 1)
        kafka.send(name, made("ratings", 200, 100))
    if loss != "made anew while running":
        daemon.start()
    assert "freshet resume ratings" in until(
        lambda: "resume" in (problem := daemon.stats("ratings").get("problem", "")) and problem
    )
    assert daemon.stats("ratings")["events"] == 100
    assert daemon.post("plays", made("plays", 5))["accepted"] == daemon.stats("plays")["events"] == 5
    assert daemon.command("resume", "ratings", "start").returncode == 0
    settle(daemon, "ratings", 300)
    assert (daemon.stats("ratings")["events"], daemon.stats("ratings")["status"]) == (300, "learning")


@pytest.mark.parametrize("deleted", ["input", "inbox"])
def test_deleting_a_topic_stops_the_model_and_hangs_nothing(kafka, new_daemon, name, deleted):
    """Several times over, since it depends on what the client has queued."""
    kafka.create(name)
    daemon = new_daemon(kafka)
    daemon.start()
    for turn in range(3):
        kafka.send(name, made("ratings", 100, 100 * turn))
        settle(daemon, "ratings", 100 * (turn + 1))
        topic = name if deleted == "input" else f"{name}.ratings.inbox"
        kafka.admin.delete_topics([topic])[topic].result()
        until(lambda: "was deleted" in daemon.stats("ratings").get("problem", ""), 40)
        assert daemon.metric("freshet_shard_stopped") == 1
        if deleted == "input":
            kafka.create(name)
        until(lambda: daemon.command("resume", "ratings", "start").returncode == 0, 40)
        until(lambda: daemon.stats("ratings")["status"] == "learning", 20)
    assert daemon.post("ratings", made("ratings", 1, 300))["accepted"] == 1
    assert daemon.stats("ratings")["events"] == 301
    daemon.process.terminate()
    assert daemon.process.wait(15) == 0


@pytest.mark.parametrize("way", ["while frozen", "in a burst", "in one transaction"])
def test_a_backlog_that_forms_while_it_runs_is_learned_in_order(kafka, new_daemon, name, way):
    hits, partitions = 300_000, 6
    kafka.create(name, partitions)
    daemon = new_daemon(
        kafka, models={"hits": {"kind": "traffic", "topics": name, "step": "1m", "aggregate": "count"}}
    )
    daemon.start()
    until(lambda: daemon.metric("freshet_shard_owner") == 1)
    time.sleep(1)  # For every partition to be found empty.
    producer = kafka.producer(**({"transactional.id": name} if way == "in one transaction" else {}))
    if way == "in one transaction":
        producer.init_transactions()
        producer.begin_transaction()
    if way == "while frozen":
        daemon.process.send_signal(signal.SIGSTOP)
    start = int(1000 * time.time()) - 100 * hits
    for hit in range(hits):
        producer.produce(name, f'{{"series":"web","ts":{start + 100 * hit}}}', partition=hit % partitions)
        if hit % 50_000 == 0:
            producer.flush()
    producer.commit_transaction() if way == "in one transaction" else producer.flush()
    daemon.process.send_signal(signal.SIGCONT)
    stats = until(lambda: (stats := daemon.stats("hits"))["events"] + stats["rejected"] == hits and stats)
    assert stats["rejected"] == 0
    assert not any("correction" in record for record in kafka.read(f"{name}.hits.predictions"))


def test_no_slot_closes_while_a_producers_transaction_hides_its_hits(kafka, new_daemon, name):
    kafka.create(name)
    hits = {"kind": "traffic", "topics": name, "step": "1s", "aggregate": "count", "grace": "1s"}
    daemon = new_daemon(kafka, models={"hits": hits})
    daemon.start()
    producer = kafka.producer(**{"transactional.id": name})
    producer.init_transactions()
    start = int(time.time()) + 1
    for first in range(0, 300, 100):
        producer.begin_transaction()
        for hit in range(first, first + 100):
            time.sleep(max(start + hit / 20 - time.time(), 0))
            producer.produce(name, f'{{"series":"web","ts":{1000 * start + 50 * hit}}}', partition=hit % 4)
        assert daemon.stats("hits")["lag"] > 0
        producer.commit_transaction()
    until(lambda: len(kafka.read(f"{name}.hits.predictions")) > 15, 30)
    assert [record["value"] for record in kafka.read(f"{name}.hits.predictions")][:16] == [20] * 15 + [0]
    assert daemon.stats("hits")["lag"] == 0


@pytest.mark.parametrize("replicate", [True, False])
def test_two_deployments_of_one_name_do_not_merge(kafka, new_daemon, name, replicate):
    kafka.create(name)
    first = new_daemon(kafka)
    first.start()
    first.post("ratings", made("ratings", 100))
    second = new_daemon(kafka, models={"ratings": {"topics": f"{name}-other"}}, replicate=replicate)
    second.launch()
    assert second.process.wait(30) == 2
    assert "--change-topics" in second.log.read_text()
    assert not list(second.data.glob("*.snapshot"))
    first.stop()
    second.start("--change-topics")
    until(lambda: second.stats("ratings").get("missing_topics") == [f"{name}-other"])
    assert second.stats("ratings")["events"] == 100


def test_topics_of_unequal_limits_and_a_small_fetch_of_the_users(kafka, new_daemon, name):
    kafka.create(name)
    kafka.create(f"{name}.ratings.predictions", **{"max.message.bytes": "262144"})
    kafka.send(name, [{"junk": "x" * 300_000}, *made("ratings", 10)])
    daemon = new_daemon(kafka)
    daemon.settings["kafka"]["properties"] = {"fetch.max.bytes": "2000000"}
    daemon.start()
    settle(daemon, "ratings", 10)
    assert kafka.read(f"{name}.ratings.rejected")[0]["truncated"]
    assert daemon.metric("freshet_shard_recoveries_total") == 0


def test_a_broker_that_takes_only_small_records(new_broker, new_daemon, name):
    broker = new_broker(options=["message.max.bytes=262144"])
    broker.start()
    kafka = Kafka(broker.address)
    kafka.create(name)
    events = [{**event, "user": f"u{number}"} for number, event in enumerate(made("ratings", 60_000))]
    kafka.send(name, [*events, {"junk": "\\" * 100_000}], **{"batch.size": 250_000})
    daemon = new_daemon(kafka)
    assert daemon.command("check").returncode == 0
    daemon.start()
    daemon.await_events("ratings", len(events), 30)
    assert daemon.post("ratings", events[:20_000])["accepted"] == 20_000
    daemon.call("POST", "ratings/snapshots")
    assert daemon.metric("freshet_shard_recoveries_total") == 0
    daemon.kill(lose_disk=True)
    daemon.start()
    assert daemon.stats("ratings")["events"] == len(kafka.read(f"{name}.ratings.predictions")) == 80_000
    assert kafka.read(f"{name}.ratings.rejected")[0]["truncated"]
    daemon.stop()

    def lower_limit(kind, resource_name, setting):
        entry = ConfigEntry(setting, "100000", incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource(kind, resource_name, incremental_configs=[entry])
        kafka.admin.incremental_alter_configs([resource])[resource].result()

    lower_limit(ResourceType.TOPIC, f"{name}.ratings.journal", "max.message.bytes")
    until(lambda: "journal takes records of at most 100000 bytes" in daemon.command("check").stdout)
    refused = daemon.command("serve")
    assert refused.returncode == 1
    assert "max.message.bytes" in refused.stderr
    lower_limit(ResourceType.BROKER, "1", "message.max.bytes")
    until(lambda: "at most 100000 bytes" in daemon.command("check", "--set", f"name={name}-new").stdout)


def test_a_replayed_state_is_imported_once_the_user_says_where_to_read(kafka, new_daemon, name, tmp_path):
    kafka.create(name)
    kafka.send(name, made("ratings", 100))
    (tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, made("ratings", 100))))
    daemon = new_daemon(kafka)
    assert (
        daemon.command("replay", "ratings", tmp_path / "events.jsonl", "--data-dir", daemon.data).returncode
        == 0
    )
    daemon.launch()
    until(lambda: "--read-from" in daemon.log.read_text())
    assert daemon.request("GET", "/readyz").status != 200
    daemon.kill()
    daemon.start("--read-from", "end")
    settle(daemon, "ratings", 100)
    kafka.send(name, made("ratings", 10, 100))
    settle(daemon, "ratings", 110)
    daemon.kill(lose_disk=True)
    daemon.start()
    assert daemon.stats("ratings")["events"] == 110


def test_produce_and_check(kafka, new_daemon, name, tmp_path):
    daemon = new_daemon(kafka)
    missing = daemon.command("check")
    assert missing.returncode == 1
    assert f"there is no topic {name}" in missing.stdout
    (tmp_path / "ratings.csv").write_text("userId,movieId,rating,timestamp\n7,31,4.5,1700000000\n")
    assert daemon.command("produce", "ratings", tmp_path / "ratings.csv").returncode == 0
    [message] = kafka.messages(name)
    assert (message.key(), message.value()) == (
        b"7",
        b'{"user":"7","item":"31","rating":4.5,"ts":1700000000000}',
    )
    assert daemon.command("check").returncode == 0
    until(lambda: not [topic for topic in kafka.admin.list_topics().topics if topic.startswith(f"{name}.")])
