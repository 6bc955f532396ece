"""Nothing that one shard does holds up the rest of the daemon."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

from events import START_MS, made
from harness.broker import Kafka
from harness.system import peak_resident_bytes, until


def test_a_change_of_settings_does_not_copy_the_model(new_daemon, tmp_path):
    rows = (f"u{user},m{user % 5000},3,{START_MS + user}" for user in range(400_000))
    (tmp_path / "ratings.csv").write_text("\n".join(["user,item,rating,ts", *rows]))
    daemon = new_daemon(models={"ratings": {}})
    assert (
        daemon.command("replay", "ratings", tmp_path / "ratings.csv", "--data-dir", daemon.data).returncode
        == 0
    )
    daemon.start()
    daemon.stop()
    daemon.settings["models"] = {"ratings": {"publish_top": 3}}
    daemon.start()
    daemon.post("ratings", made("ratings", 1))
    assert "recommended" in daemon.get("ratings/predictions")["records"][0]
    assert peak_resident_bytes(daemon.process.pid) < 1.5 * daemon.stats("ratings")["memory_bytes"]


def test_snapshots_that_are_asked_for_at_once_are_all_given(kafka, new_daemon, name):
    kafka.create(name)
    daemon = new_daemon(kafka)
    daemon.start()
    daemon.post("ratings", made("ratings", 100))
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda _: daemon.request("POST", "ratings/snapshots"), range(48)))
    assert {answer.status for answer in answers} == {200}
    assert {answer.json["snapshots"][0]["events"] for answer in answers} == {100}


def test_a_shard_that_is_stuck_shows_as_stopped_and_cannot_keep_the_daemon_from_exiting(new_daemon):
    daemon = new_daemon(cluster={"session_timeout": "1s"})
    daemon.data.mkdir()
    os.mkfifo(daemon.data / "plays.0.snapshot")  # Opening it waits for ever, as on a disk that hangs.
    daemon.launch()
    until(lambda: daemon.metric("freshet_shard_stopped", model="plays") == 1, 20)
    assert "no progress" in daemon.get("/v1/instance")["problem"]
    daemon.process.terminate()
    assert daemon.process.wait(60) == 1
    assert "no progress" in daemon.log.read_text()


def test_a_broker_that_hangs_shows_and_cannot_keep_the_daemon_from_exiting(new_broker, new_daemon, name):
    broker = new_broker()
    broker.start()
    daemon = new_daemon(Kafka(broker.address))
    daemon.start()
    daemon.post("ratings", made("ratings", 100))
    os.kill(broker.pid, signal.SIGSTOP)
    try:
        until(lambda: daemon.metric("freshet_shard_stopped") == 1, 30)
        assert daemon.request("GET", "ratings/predict?user=u1&item=m1").status == 200
        daemon.process.terminate()
        daemon.process.wait(60)
    finally:
        os.kill(broker.pid, signal.SIGCONT)
    daemon.start()
    assert daemon.stats("ratings")["events"] == 100
