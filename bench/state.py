"""Large state: restarts, snapshots, and the memory limit."""

import itertools
import time

import data
from harness.daemon import Daemon
from harness.system import FRESHET, resident_bytes, until
from latency import steady_ratings
from workbench import PARTITIONS, Bench, timed, unique_name

STATE_BYTES = 2 << 30


def _fill(bench: Bench, daemon: Daemon, users: int) -> int:
    """Returns the size of the snapshot."""
    file = bench.folder / "many-users.csv"
    data.write_ratings(file, users, users, 5000, each_user_once=True)
    (daemon.data / "ratings.0.snapshot").unlink(missing_ok=True)
    timed(
        FRESHET,
        "replay",
        "ratings",
        file,
        "--data-dir",
        daemon.data,
        "--set",
        "models.ratings.max_memory=8GiB",
    )
    return (daemon.data / "ratings.0.snapshot").stat().st_size


def restart_and_snapshot(bench: Bench) -> None:
    topic = unique_name()
    bench.kafka.create(topic, PARTITIONS)
    with bench.daemon({"ratings": {"topics": topic, "max_memory": "8GiB"}}) as daemon:
        users = int(1.02 * STATE_BYTES * bench.scale * 200_000 / _fill(bench, daemon, 200_000))
        bench.record("state, GiB", _fill(bench, daemon, users) / 2**30)
        daemon.start("--read-from", "start")
        daemon.stop()

        started = time.monotonic()
        with (daemon.data / "ratings.0.snapshot").open("rb") as file:
            held = file.read()
        reading = time.monotonic() - started
        del held
        started = time.monotonic()
        daemon.start()
        restarting = time.monotonic() - started
        bench.record("restart: seconds", restarting)
        bench.record("restart: times reading the snapshot file into memory", restarting / reading)

        with steady_ratings(bench, topic, users):
            until(lambda: daemon.metric("freshet_events_total") > 50_000)
            times = [time.time()]
            time.sleep(10)
            times.append(time.time())
            daemon.call("POST", "ratings/snapshots")
            times.append(time.time())
        stamps = sorted(
            {
                message.timestamp()[1]
                for message in bench.kafka.messages(f"{daemon.settings['name']}.ratings.predictions")
            }
        )
        bench.record("snapshot: seconds", times[2] - times[1])
        for name, (start, end) in zip(("before", "during"), itertools.pairwise(times), strict=True):
            gaps = [b - a for a, b in itertools.pairwise(stamps) if 1000 * start < a < 1000 * end - 100]
            bench.record(f"longest gap between predictions {name} the snapshot, ms", max(gaps))


def _peak_megabytes(bench: Bench, topic: str, users: int, limit: str) -> list[float]:
    """Resident, over each half of the topic."""
    peaks = [0.0, 0.0]
    with bench.daemon({"ratings": {"topics": topic, "max_memory": limit}}) as daemon:
        daemon.start()
        while (learned := daemon.stats("ratings")["events"]) < users:
            half = 2 * learned // users
            peaks[half] = max(peaks[half], resident_bytes(daemon.process.pid) / 1e6)
            time.sleep(0.05)
    return peaks


def memory_limit(bench: Bench) -> None:
    users, topic = int(1e7 * bench.scale), unique_name()
    file = bench.folder / "many-users.csv"
    data.write_ratings(file, users, users, 5000, each_user_once=True)
    bench.kafka.create(topic, PARTITIONS)
    timed(FRESHET, "produce", "ratings", file, "--brokers", bench.kafka.address, "--topic", topic)
    # The small limit shows the share that the daemon needs beside any model.
    for limit in ("10MB", "500MB"):
        for half, peak in zip(("first", "second"), _peak_megabytes(bench, topic, users, limit), strict=True):
            bench.record(f"{limit} limit: peak resident MB over the {half} half of {users:,} users", peak)
    bench.kafka.delete(topic)
