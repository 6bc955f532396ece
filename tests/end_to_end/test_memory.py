"""Daemons and commands in containers of little memory."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from events import START_MS, made, settle
from harness.system import peak_resident_bytes, until

MIB = 1 << 20


@pytest.fixture
def confine(tmp_path):
    """Shows a daemon a control group's limit. Nothing enforces it, so that a test can see how far it goes."""
    if subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode != 0:
        pytest.skip("needs mount namespaces")

    def to(daemon, limit, file="memory.max"):
        folder = tmp_path / f"cgroup-{limit}"
        folder.mkdir(exist_ok=True)
        (folder / file).write_text(str(limit))
        script = 'mount --bind "$0" /sys/fs/cgroup && exec "$@"'
        daemon.program = [
            "unshare",
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            script,
            folder,
            *daemon.program,
        ]

    return to


def write_table(path, header, rows):
    path.write_text("\n".join([header, *rows]))
    return path


def ratings_of(users, folder):
    rows = (f"u{user},m{user % 5000},{1 + user % 5},{START_MS + user}" for user in range(users))
    return write_table(folder / "ratings.csv", "user,item,rating,ts", rows)


def large_post(model):
    line = json.dumps(made(model, 1)[0]) + "\n"
    return (line * (31 * MIB // len(line))).encode()


@pytest.mark.parametrize("limit", [1024 * MIB, 512 * MIB], ids=["holds it", "cannot hold it"])
def test_a_smaller_standby_changes_nothing(kafka, new_daemon, name, confine, tmp_path, limit):
    users = 270_000
    kafka.create(name)
    models = {"ratings": {"topics": name}, "traffic": {"topics": []}, "plays": {"topics": []}}
    owner, standby = (new_daemon(kafka, models=models) for _ in range(2))
    assert owner.command("produce", "ratings", ratings_of(users, tmp_path)).returncode == 0
    owner.start()
    settle(owner, "ratings", users)
    before = owner.stats("ratings")
    confine(standby, limit)
    standby.start()
    for number in range(3):
        standby.post("ratings", {"user": f"new{number}", "item": "m1", "rating": 3})
        time.sleep(1)
    for daemon in (owner, standby):
        stats = daemon.stats("ratings")
        assert (stats["sizes"]["users"], stats["max_memory_bytes"]) == (users + 3, before["max_memory_bytes"])
    assert (
        ("cannot hold" in standby.log.read_text())
        == standby.metric("freshet_shard_declined")
        == (limit < 1024 * MIB)
    )
    assert peak_resident_bytes(standby.process.pid) < limit


def test_the_default_models_with_a_backlog_and_large_posts_stay_within_the_limit(
    kafka, new_daemon, name, confine, tmp_path
):
    limit, count = 512 * MIB, 1_500_000
    files = {
        "ratings": ratings_of(count, tmp_path),
        "traffic": write_table(
            tmp_path / "traffic.csv",
            "series,value,ts",
            (f"s{n % 3000},{n % 97},{START_MS + n // 3000 * 60_000}" for n in range(count // 3)),
        ),
        "plays": write_table(
            tmp_path / "plays.csv",
            "user,item,ts",
            (f"u{n % 200_000},s{n * 7919 % 100_000},{START_MS + n}" for n in range(count // 3)),
        ),
    }
    daemon = new_daemon(
        kafka, models={model: {"topics": f"{name}-{model}"} for model in files}, snapshots={"interval": "5s"}
    )
    for model, file in files.items():
        kafka.create(f"{name}-{model}")
        assert daemon.command("produce", model, file).returncode == 0
    confine(daemon, limit)
    daemon.start()
    until(
        lambda: all(
            daemon.stats(model)["memory_bytes"] > 0.8 * daemon.stats(model)["max_memory_bytes"]
            for model in files
        )
    )
    body = large_post("ratings")
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: daemon.call("POST", "ratings/events", body), range(8)))
    daemon.await_events("ratings", count + sum(answer["accepted"] for answer in answers), 300)
    for model in ("traffic", "plays"):
        daemon.await_events(model, count // 3, 300)
    peak = peak_resident_bytes(daemon.process.pid)
    print(f"the peak was {peak / MIB:.0f} MiB")
    assert peak < limit
    assert daemon.metric("freshet_shard_recoveries_total") == 0


def test_large_requests_take_turns_or_are_refused(new_daemon, confine):
    limit = 512 * MIB
    daemon = new_daemon()
    confine(daemon, limit, "memory.high")
    daemon.start()
    assert daemon.stats("ratings")["max_memory_bytes"] < limit / 6
    body = large_post("ratings")
    with ThreadPoolExecutor(8) as pool:
        accepted = list(pool.map(lambda _: daemon.call("POST", "ratings/events", body)["accepted"], range(8)))
    assert accepted == [body.count(b"\n")] * 8
    refused = daemon.request("POST", "ratings/rank", b'{"items":[' + b"1," * (15 * MIB) + b"1]}")
    assert refused.status == 413
    assert peak_resident_bytes(daemon.process.pid) < limit / 2


def test_a_large_post_that_ends_badly_is_refused_whole(daemon):
    good = json.dumps(made("ratings", 1)[0]) + "\n"
    assert daemon.request("POST", "ratings/events", good * 50_000 + "{}\n" * 10_001).status == 400
    answer = daemon.post("ratings", good * 50_000 + "{}\n")
    assert (answer["accepted"], answer["rejected"][0]["index"]) == (50_000, 50_000)
    assert daemon.stats("ratings")["events"] == 50_000


@pytest.mark.parametrize("limited_by", ["its container", "ulimit"])
def test_a_file_command_that_runs_out_of_memory_says_so(new_daemon, confine, tmp_path, limited_by):
    daemon = new_daemon(models={"ratings": {"max_memory": "4GB"}})
    if limited_by == "ulimit":
        daemon.program = ["prlimit", f"--data={256 * MIB}", *daemon.program]
    else:
        confine(daemon, 256 * MIB)
    failed = daemon.command("replay", "ratings", ratings_of(400_000, tmp_path))
    assert failed.returncode == 1
    assert "out of memory" in failed.stderr
