"""The daemon's state on the embedded log."""

import json
import resource
import threading
import time

import pytest

from events import MAKERS, answers, made
from harness.system import until


def test_what_was_acknowledged_outlasts_kills(daemon):
    acknowledged = []

    def post_until_killed():
        while (
            daemon.request("POST", "ratings/events", made("ratings", 10, 10 * len(acknowledged))).status
            == 200
        ):
            acknowledged.append(10)

    for kills in range(1, 5):
        poster = threading.Thread(target=post_until_killed)
        poster.start()
        time.sleep(0.2 * kills)
        daemon.kill()
        poster.join()
        daemon.start()
        daemon.call("DELETE", "/v1/users/nobody")
        assert 0 < sum(acknowledged) <= daemon.stats("ratings")["events"] <= sum(acknowledged) + 10 * kills


@pytest.mark.parametrize("damage", [None, b"", b"junk"])
def test_a_restart_gives_the_same_answers_whatever_the_snapshot_files_hold(daemon, damage):
    for model in MAKERS:
        daemon.post(model, made(model, 1000))
    before = answers(daemon, MAKERS)
    daemon.stop()
    for file in daemon.data.glob("*.snapshot") if damage is not None else []:
        file.write_bytes(file.read_bytes()[:500] + damage)
    daemon.start()
    assert answers(daemon, MAKERS) == before


def test_two_daemons_cannot_share_a_data_folder(daemon):
    second = daemon.command("serve", "--listen", "127.0.0.1:0")
    assert second.returncode == 1
    assert "in use" in second.stderr


def test_a_full_disk_refuses_events_and_loses_none(daemon):
    daemon.post("ratings", made("ratings", 100))
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (2_000_000, resource.RLIM_INFINITY))
    accepted = 100
    while (answer := daemon.request("POST", "ratings/events", made("ratings", 1000, accepted))).status == 200:
        accepted += 1000
        assert accepted < 100_000
    assert answer.status == 503
    resource.prlimit(
        daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY)
    )
    daemon.await_events("ratings", accepted)
    daemon.call("DELETE", "/v1/users/nobody")
    daemon.kill()
    daemon.start()
    assert daemon.stats("ratings")["events"] == accepted


@pytest.mark.parametrize("running", [True, False])
def test_snapshots_are_listed_saved_and_restored(daemon, running):
    def snapshot(*arguments):
        if not running:
            daemon.stop()
        done = daemon.command("snapshot", *arguments, "--json")
        assert done.returncode == 0, done.stderr
        if not running:
            daemon.start()
        return json.loads(done.stdout)

    daemon.post("ratings", made("ratings", 500))
    before = answers(daemon, ["ratings"])
    [saved] = snapshot("save", "ratings")["snapshots"]
    daemon.post("ratings", made("ratings", 500, 500))
    assert saved in snapshot("list")["snapshots"]
    assert answers(daemon, ["ratings"]) != before
    snapshot("restore", "ratings", str(saved["id"]))
    assert answers(daemon, ["ratings"]) == before


def test_replay_then_serve_starts_warm(new_daemon, tmp_path):
    file = tmp_path / "events.jsonl"
    file.write_text("\n".join(map(json.dumps, made("ratings", 500))))
    daemon = new_daemon()
    assert daemon.command("replay", "ratings", file, "--data-dir", daemon.data).returncode == 0
    daemon.start()
    query = ("query", "ratings", "predict", "user=u1", "item=m1")
    assert json.loads(daemon.command(*query).stdout) == json.loads(
        daemon.command(*query, "--from", file).stdout
    )
    assert daemon.stats("ratings")["events"] == 500


def test_listing_snapshots_creates_no_model(new_daemon):
    daemon = new_daemon(models={"ratings": {}})
    daemon.start()
    daemon.stop()
    del daemon.settings["models"]
    listed = json.loads(daemon.command("snapshot", "list", "--json").stdout)["snapshots"]
    assert {snapshot["model"] for snapshot in listed} == {"ratings"}
    assert "never run here" in daemon.command("snapshot", "save", "plays").stderr


@pytest.mark.parametrize("replicate", [True, False])
def test_settings_that_the_state_cannot_take_are_refused_until_a_rebuild(new_daemon, replicate):
    daemon = new_daemon(replicate=replicate)
    daemon.start()
    daemon.post("ratings", made("ratings", 500))
    daemon.stop()
    daemon.settings["models"] = {"ratings": {"publish_top": 2}}
    daemon.start()
    daemon.post("ratings", made("ratings", 1, 500))
    assert len(daemon.get("ratings/predictions?newest=true")["records"][-1]["recommended"]) == 2
    daemon.stop()
    daemon.settings["models"] = {"ratings": {"method": "temporal"}}
    refused = daemon.command("serve")
    assert refused.returncode == 2
    assert "freshet rebuild ratings" in refused.stderr
    assert daemon.command("rebuild", "ratings").returncode == 0
    daemon.start()
    daemon.await_events("ratings", 501)
    assert daemon.stats("ratings")["method"] == "temporal"


def test_another_spelling_of_a_setting_needs_no_rebuild(new_daemon):
    daemon = new_daemon()
    for posts, step in enumerate(["1m", "60s", "60000ms"], 1):
        daemon.settings["models"] = {"traffic": {"step": step, "aggregate": "count"}}
        daemon.start()
        daemon.post("traffic", {"series": "web"})
        assert daemon.stats("traffic")["events"] == posts
        daemon.stop()


def test_a_counted_series_that_falls_silent_publishes_its_zeros(new_daemon):
    daemon = new_daemon(
        models={"hits": {"kind": "traffic", "step": "1s", "aggregate": "count", "grace": "1s"}}
    )
    daemon.start()
    daemon.post("hits", [{"series": "home", "ts": int(time.time() * 1000)}] * 3)
    records = until(lambda: len(found := daemon.get("hits/predictions")["records"]) >= 3 and found)
    assert [record["value"] for record in records[:3]] == [3, 0, 0]
