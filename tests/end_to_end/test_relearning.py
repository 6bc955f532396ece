"""Backfills and rebuilds of running models."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from events import MAKERS, QUERIES, answers, made, settle
from harness.system import until


def write_lines(path, events):
    path.write_text("".join(json.dumps(event) + "\n" for event in events))
    return path


@pytest.mark.parametrize("model", MAKERS)
def test_a_backfill_with_a_kill_in_the_middle_answers_as_learning_in_order_does(
    kafka, new_daemon, name, tmp_path, model
):
    old, live, later = made(model, 120_000), made(model, 2000, 120_000), made(model, 1000, 122_000)
    kafka.create(name)
    daemon = new_daemon(kafka, models={model: {"topics": name}})
    daemon.start()
    kafka.send(name, live)
    settle(daemon, model, len(live))
    history = write_lines(tmp_path / "history.jsonl", reversed(old))
    with ThreadPoolExecutor() as pool:
        backfill = pool.submit(daemon.command, "backfill", model, history, "--url", daemon.url)
        until(lambda: "learning anew" in daemon.log.read_text(), pause=0.001)
        daemon.kill(lose_disk=True)
        assert "going on with what it has learned anew" not in daemon.log.read_text()
        kafka.send(name, later)
        daemon.start()
        assert backfill.result().stdout == f"{model}: 120000 learned as history, 0 rejected\n"
    settle(daemon, model, 123_000)
    assert daemon.command("backfill", model, history).returncode == 0
    assert daemon.stats(model)["events"] == 123_000

    in_order = new_daemon(models={model: {}})
    in_order.start()
    in_order.post(model, old + live + later)
    in_order.await_events(model, 123_000)
    assert answers(daemon, [model]) == answers(in_order, [model])
    ids = [record["id"] for record in kafka.read(f"{name}.{model}.predictions")]
    assert len(ids) == len(set(ids)) == len(live + later)


def test_a_backfill_is_refused_once_live_events_have_left_the_log(new_daemon, tmp_path):
    daemon = new_daemon(snapshots={"interval": "1s", "keep": 2})
    daemon.start()
    for number in range(4):
        daemon.post("ratings", made("ratings", 1, 100 + number))
        time.sleep(1.2)
    refused = daemon.command("backfill", "ratings", write_lines(tmp_path / "old.jsonl", made("ratings", 100)))
    assert (refused.returncode, "would lose them" in refused.stderr) == (1, True)
    assert daemon.stats("ratings")["events"] == 4


@pytest.mark.parametrize("shards", [1, 2])
def test_a_running_model_changes_its_method_and_answers_throughout(kafka, new_daemon, name, shards):
    count = 100_000
    kafka.create(name)
    kafka.send(name, made("ratings", count))
    daemon = new_daemon(kafka, models={"ratings": {"topics": name, "method": "sgd", "shards": shards}})
    daemon.start()
    settle(daemon, "ratings", count)
    with ThreadPoolExecutor() as pool:
        rebuild = pool.submit(daemon.command, "rebuild", "ratings", "--set", "models.ratings.method=kalman")
        while not rebuild.done():
            daemon.post("ratings", made("ratings", 1, count))
            count += 1
            assert daemon.stats("ratings")["events"] == count
            daemon.get(f"ratings/{QUERIES['ratings'][0]}")
    assert rebuild.result().returncode == 0
    assert (daemon.stats("ratings")["method"], daemon.stats("ratings")["events"]) == ("kalman", count)
    assert len(kafka.read(f"{name}.ratings.predictions")) == count
    forgetful = daemon.command("rebuild", "ratings", "--set", "models.ratings.topics=other")
    assert forgetful.returncode == 2


def test_a_replay_says_when_it_evicted(new_daemon, tmp_path):
    names = write_lines(
        tmp_path / "names.jsonl", ({"series": n, "value": 1, "ts": 1.7e9} for n in range(5000))
    )
    replay = new_daemon().command("replay", "traffic", names, "--set", "models.traffic.max_memory=1MB")
    assert "evictions" in replay.stdout
