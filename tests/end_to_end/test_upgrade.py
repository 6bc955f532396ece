"""From each release, built from the repository's history, to this build.

These must hold through any change of a model, so they ask for the same facts but only for close predictions.
"""

import itertools
import json
import shutil
import subprocess
import time

import pytest
from confluent_kafka import OFFSET_END

from events import MAKERS, Load, assert_once_each, made, settle
from harness.system import FRESHET, ROOT, until

RELEASES = {"0.1.0": "3f8c1bf"}
METHODS = {
    "ratings": ["kalman", "sgd", "temporal"],
    "traffic": ["auto", "window", "linear_decay", "exponential_decay", "autoregression"],
    "plays": ["reranked", "embedding"],
}
KINDS = {"ratings": "rating", "traffic": "traffic", "plays": "play"}
EXTRA_MODELS = {
    "sequence": ("ratings", {"lists": "sequence", "publish_top": 3, "max_memory": "50MB", "shards": 2}),
    "gathered": ("traffic", {"step": "1h", "aggregate": "sum"}),
}
MODELS = {
    method: (events, {"method": method}) for events in METHODS for method in METHODS[events]
} | EXTRA_MODELS
ERASED = ["u3", "u4"]


@pytest.fixture(scope="session", params=RELEASES.values(), ids=RELEASES)
def release(request):
    if subprocess.run(["git", "cat-file", "-e", request.param], cwd=ROOT).returncode != 0:
        pytest.skip("needs the repository's history")
    built = subprocess.run(
        [ROOT / "scripts/build_release", request.param], stdout=subprocess.PIPE, text=True, check=True
    )
    return built.stdout.strip()


def facts(daemon, model):
    """What no upgrade may change."""
    events, _ = MODELS[model]
    stats = daemon.stats(model)
    sizes = {size: stats["sizes"].get(size) for size in ("users", "items", "ratings", "series", "patterns")}
    found = {"events": stats["events"], "causes": stats["causes"], "sizes": sizes}
    if events == "traffic":
        found["history"] = [
            (point["ts"], point["value"]) for point in daemon.get(f"{model}/history?series=s1")["points"]
        ]
    else:
        query = "recommend" if events == "ratings" else "next"
        found["sources"] = [
            daemon.get(f"{model}/{query}?user={user}")["source"] == "popular" for user in ERASED
        ]
        found["tagged"] = sorted(
            (item["item"], item["title"])
            for item in daemon.get(f"{model}/{query}?user=new&tag=kept")["items"]
        )
    if events == "ratings":
        found["unrated"] = {item["item"] for item in daemon.get(f"{model}/recommend?user=u1&n=100")["items"]}
    else:
        found["patterns"] = daemon.get(f"{model}/patterns")
    return found


def predictions(daemon, model):
    events, _ = MODELS[model]
    if events == "ratings":
        return [daemon.get(f"{model}/predict?user=u{n + 5}&item=m{n}")["predicted"] for n in range(10)]
    if events == "traffic":
        return [
            point["value"]
            for point in daemon.get(f"{model}/forecast?series=s1&steps=3")["forecasts"][0]["points"]
        ]
    # The embedding gives its first three about the same probability, so any learning may reorder them.
    lists = [
        daemon.get(f"{model}/next?user=u{n + 5}&n={3 if model == 'embedding' else 1}") for n in range(10)
    ]
    return [[entry["item"] for entry in answer["items"]] for answer in lists]


def assert_close(model, before, after):
    events, _ = MODELS[model]
    if events == "plays":
        assert sum(old[0] in new for old, new in zip(before, after, strict=True)) >= 8, model
    else:
        assert after == pytest.approx(before, rel=0.15), model


@pytest.mark.parametrize("ending", ["stop", "kill"])
@pytest.mark.parametrize("log", ["embedded", pytest.param("kafka", marks=pytest.mark.broker)])
def test_all_that_a_release_stored_opens_whole(request, new_daemon, name, release, log, ending):
    kafka = request.getfixturevalue("kafka") if log == "kafka" else None
    blocks = {
        model: {"kind": KINDS[events], "topics": f"{name}-{events}", **block}
        for model, (events, block) in MODELS.items()
    }
    daemon = new_daemon(kafka, models=blocks)
    for events in MAKERS if kafka else []:
        kafka.create(f"{name}-{events}")
    counted = dict.fromkeys(MODELS, 0)

    def feed(first, count, posted):
        for events in MAKERS:
            batch = [
                {**event, "event_id": str(number)}
                for number, event in enumerate(made(events, count, first), first)
            ]
            if kafka and not posted:
                kafka.send(f"{name}-{events}", batch)
            for model in (model for model in MODELS if MODELS[model][0] == events):
                if posted or not kafka:
                    daemon.post(model, [*batch, {}])
                counted[model] += count
        for model, total in counted.items():
            daemon.await_events(model, total)
        daemon.call("DELETE", "/v1/users/nobody")

    def describe(number):
        for model, (events, _) in MODELS.items():
            if events != "traffic":
                daemon.call(
                    "PUT",
                    f"{model}/items/{'m' if events == 'ratings' else 's'}{number}",
                    {"title": f"T{number}", "tags": ["kept"]},
                )
            if events != "ratings":
                daemon.call(
                    "PUT",
                    f"{model}/patterns/p{number}",
                    {"label": "p", "values" if events == "traffic" else "items": [1, 2, 3]},
                )

    daemon.program = [release]
    daemon.start()
    feed(0, 2400, posted=False)
    describe(1)
    daemon.call("DELETE", f"/v1/users/{ERASED[0]}")
    saved = {model: daemon.call("POST", f"{model}/snapshots")["id"] for model in MODELS}
    # The rest is only in the journal, unless it stops cleanly.
    feed(2400, 400, posted=False)
    feed(2800, 400, posted=True)
    describe(2)
    for user in ERASED:
        daemon.call("DELETE", f"/v1/users/{user}")
    for model in MODELS:
        daemon.call("POST", f"{model}/resume?from=start")
    before = {model: (facts(daemon, model), predictions(daemon, model)) for model in MODELS}
    getattr(daemon, ending)()

    daemon.program = [FRESHET]
    for restarted in (False, True):
        daemon.start()
        for model, (old_facts, old_predictions) in before.items():
            assert facts(daemon, model) == old_facts, model
            assert_close(model, old_predictions, predictions(daemon, model))
        daemon.call("DELETE", "/v1/users/nobody")
        if not restarted:
            daemon.kill(lose_disk=bool(kafka))
    assert daemon.stats("sequence")["max_memory_bytes"] == 50_000_000

    daemon.post("kalman", {**made("ratings", 1)[0], "event_id": "0"})
    feed(3200, 400, posted=False)
    for model, total in counted.items():
        settle(daemon, model, total)
        assert daemon.stats(model)["events"] == total
        ids = [record["id"] for record in daemon.get(f"{model}/predictions?limit=10000")["records"]]
        assert len(set(ids)) == len(ids) > 0
        assert len(ids) == total or model == "gathered" or not kafka
    for model, snapshot in saved.items():
        daemon.call("POST", f"{model}/snapshots/{snapshot}/restore")
        assert daemon.stats(model)["events"] == 2400
    assert daemon.get(f"reranked/next?user={ERASED[1]}")["source"] == "popular"
    assert " error: " not in daemon.log.read_text()


def test_a_releases_erasures_hold_for_a_model_that_is_added_after_the_upgrade(
    kafka, new_daemon, name, release
):
    kafka.create(name)
    kafka.send(name, made("plays", 100))
    daemon = new_daemon(kafka, models={"plays": {"topics": name}})
    daemon.program = [release]
    daemon.start()
    settle(daemon, "plays", 100)
    daemon.call("DELETE", "/v1/users/u3")
    daemon.stop()
    daemon.program = [FRESHET]
    daemon.start()
    settle(daemon, "plays", 100)
    daemon.stop()
    daemon.settings["models"]["later"] = {"kind": "play", "topics": name}
    daemon.start()
    settle(daemon, "later", 95)
    assert daemon.stats("later")["causes"]["skipped"] == {"erased": 5}


@pytest.mark.parametrize("replicate", [True, False])
def test_a_rolling_upgrade_under_load_publishes_each_event_once(kafka, new_daemon, name, release, replicate):
    """With default settings. `pytest -s` shows the pauses."""
    topics = {model: f"{name}-{model}" for model in MAKERS}
    for topic in topics.values():
        kafka.create(topic)
    models = {model: {"topics": topic, "shards": 2} for model, topic in topics.items()}
    daemons = [new_daemon(kafka, models=models, cluster={}, replicate=replicate) for _ in range(4)]
    old, new = daemons[:2], daemons[2:]
    for daemon in old:
        daemon.program = [release]
        daemon.start()
    published = kafka.consumer(f"{name}.ratings.predictions", OFFSET_END)

    def owners():
        return {shard["owner"] and shard["owner"]["url"] for shard in new[0].get("/v1/cluster")["shards"]}

    def pause_at(action):
        until(lambda: published.consume(10**6, 0.5))
        stamps = [time.time()]
        action()
        while stamps[-1] < stamps[0] + 4:
            stamps += [message.timestamp()[1] / 1000 for message in published.consume(10**6, 0.1)]
            assert time.time() < stamps[0] + 60
        return max(b - a for a, b in itertools.pairwise(sorted(stamps)))

    with Load(kafka, topics, 250) as load:
        new[0].start()
        until(lambda: owners() == {daemon.url for daemon in old})
        until(lambda: new[0].stats("ratings").get("events"))
        new[0].call("PUT", "ratings/items/m1", {"title": "Given meanwhile", "tags": ["kept"]})
        new[0].call("DELETE", "/v1/users/nobody")
        print(f"from one old instance to another, predictions paused for {pause_at(old[0].stop):.2f} s")
        new[1].start()
        until(lambda: owners() == {old[1].url})
        print(f"from old to new, predictions paused for {pause_at(old[1].stop):.2f} s")
        until(lambda: owners() == {daemon.url for daemon in new})

        # One that is started by mistake can read nothing, and must take no shard with it.
        old[0].launch()
        until(lambda: len(new[0].get("/v1/cluster")["instances"]) == 3)
        until(lambda: {daemon.url for daemon in new} == owners())
        new[0].await_events("ratings", len(load.ids["ratings"]) + 500, 30)
        old[0].kill()
    for model in models:
        assert_once_each(kafka, new[0], model, load.ids[model])
    assert new[1].get("ratings/recommend?user=new&tag=kept")["items"][0]["title"] == "Given meanwhile"
    assert min(shard["owner"]["revision"] for shard in new[0].get("/v1/cluster")["shards"]) > 1
    assert sum(daemon.metric("freshet_shard_divergences_total") for daemon in new) == 0


def test_going_back_as_the_manual_says(kafka, new_daemon, name, release, tmp_path):
    kafka.create(name)
    kafka.send(name, made("ratings", 100))
    daemon = new_daemon(kafka)
    daemon.program = [release]
    daemon.start()
    settle(daemon, "ratings", 100)
    daemon.stop()
    shutil.copytree(daemon.data, tmp_path / "kept")
    daemon.program = [FRESHET]
    daemon.start()
    daemon.post("ratings", made("ratings", 1, 100))
    daemon.stop()

    shutil.rmtree(daemon.data)
    shutil.copytree(tmp_path / "kept", daemon.data)
    daemon.program = [release]
    daemon.settings["name"] += "-again"
    daemon.start("--read-from", "end")
    settle(daemon, "ratings", 100)
    kafka.send(name, made("ratings", 10, 101))
    settle(daemon, "ratings", 110)
    assert json.loads(daemon.command("query", "ratings", "stats").stdout)["events"] == 110
