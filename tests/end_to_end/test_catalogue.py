"""Items from a topic, withdrawn ratings, and exports."""

import csv
import io
import json
import time

from events import made
from harness.system import until


def change(operation, row, ts_ms=1_800_000_000_000 - 10**11):
    side = "before" if operation == "d" else "after"
    return {"op": operation, "before": None, "after": None, side: row, "source": {"ts_ms": ts_ms}}


def test_every_shard_of_two_models_reads_one_catalogue_topic(kafka, new_daemon, name, tmp_path):
    products = f"{name}-products"
    for topic in (name, products):
        kafka.create(topic, 2)
    producer = kafka.producer()
    for number in range(100):
        row = {"sku": f"m{number}", "info": {"label": f"Film {number}"}, "genres": ["all", f"g{number % 2}"]}
        if number % 2:
            row["genres"] = [json.dumps(row["genres"]), "{all,g1}", [{"name": "all"}, {"name": "g1"}]][
                number % 3
            ]
        producer.produce(products, json.dumps(change("c", row)), json.dumps({"sku": row["sku"]}))
    producer.produce(products, json.dumps({"sku": "draft", "status": "draft"}), "draft")
    producer.produce(products, json.dumps({"sku": "bad", "genres": [[1]]}), "bad")
    producer.flush()
    kafka.send(name, made("ratings", 2000))
    block = {
        "topics": name,
        "shards": 2,
        "item_topics": products,
        "item_input": {
            "fields": {"item": "sku", "title": "/info/label"},
            "where": {"status": {"not": "draft"}},
        },
    }
    daemon = new_daemon(kafka, models={"ratings": block, "plays": block})
    assert "100 would be accepted and 1 rejected" in daemon.command("check").stdout
    daemon.start()

    def listed(model, user):
        return {entry["item"] for entry in daemon.get(f"{model}/recommend?user={user}&tag=g1&n=100")["items"]}

    for model in ("ratings", "plays"):
        daemon.await_events(model, 2000)
        described = {"item": "m7", "title": "Film 7", "tags": ["all", "g1"], "hidden": False}
        assert daemon.get(f"{model}/items/m7") == described
        assert len(daemon.get(f"{model}/items?limit=1000")["items"]) == 100
        assert daemon.request("GET", f"{model}/items/draft").status == 404
        assert "genres" in daemon.get(f"{model}/rejected")["records"][0]["reason"]

    producer.produce(products, None, json.dumps({"sku": "m1"}))
    producer.produce(products, json.dumps(change("d", {"sku": "m3"})), json.dumps({"sku": "m3"}))
    producer.flush()
    strangers = [f"stranger{number}" for number in range(6)]
    left = {f"m{number}" for number in range(5, 100, 2)}
    assert until(
        lambda: all(listed(model, user) == left for model in ("ratings", "plays") for user in strangers)
    )

    producer.produce(products, json.dumps(change("c", {"sku": "m1"})), json.dumps({"sku": "m1"}))
    producer.flush()
    assert until(lambda: "m1" in listed("plays", "stranger0"))
    daemon.kill(lose_disk=True)
    daemon.start()
    assert until(lambda: all(listed("ratings", user) == left | {"m1"} for user in strangers))
    assert daemon.get("ratings/items/m1")["title"] == "Film 1"

    (tmp_path / "old.csv").write_text("user,item,rating,ts\nearly,m5,4,1600000000\n")
    assert daemon.command("backfill", "ratings", tmp_path / "old.csv").returncode == 0
    daemon.stop()
    block["item_input"]["fields"]["title"] = "sku"
    daemon.start()
    assert until(lambda: daemon.get("plays/items/m7")["title"] == "m7")


def test_events_are_learned_while_a_long_catalogue_loads(kafka, new_daemon, name):
    products = f"{name}-products"
    for topic in (name, products):
        kafka.create(topic, 1)
    count = 200_000
    producer = kafka.producer()
    for number in range(count):
        producer.produce(products, f'{{"title":"Film {number}"}}', f"m{number}")
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()
    kafka.send(name, made("ratings", 2000))
    daemon = new_daemon(kafka, models={"ratings": {"topics": name, "item_topics": products}})
    daemon.launch()
    described_when_learned = []

    def is_loaded():
        stats = daemon.stats("ratings")
        described = stats.get("sizes", {}).get("described_items", 0)
        if stats.get("events") == 2000:
            described_when_learned.append(described)
        return described == count and described_when_learned

    assert until(is_loaded, 120, 0.01)
    assert described_when_learned[0] < count


def test_a_rating_is_withdrawn_by_an_event_over_http_or_by_a_change_feed(daemon):
    daemon.post("ratings", made("ratings", 1000))

    def listed():
        return {entry["item"] for entry in daemon.get("ratings/recommend?user=ann&n=1000")["items"]}

    rows = [
        {"user": "ann", "item": f"m{n}", "rating": 5, "ts": 1_600_000_000, "event_id": n} for n in range(4)
    ]
    daemon.post("ratings", rows)
    assert not listed() & {"m0", "m1", "m2", "m3"}
    daemon.post("ratings", [{"user": "ann", "item": "m0", "withdrawn": True}, change("d", rows[1])])
    assert daemon.request("DELETE", "ratings/ratings?user=ann&item=m2").status == 200
    assert listed() & {"m0", "m1", "m2", "m3"} == {"m0", "m1", "m2"}
    daemon.post("ratings", [change("c", {**rows[1], "event_id": "again"}), {**rows[3], "is_deleted": True}])
    assert listed() & {"m1", "m3"} == {"m3"}
    daemon.post("ratings", [{"user": "ann", "item": "m4", "rating": 5, "ts": int(time.time()) + 120}])
    daemon.call("DELETE", "ratings/ratings?user=ann&item=m4")
    assert "m4" in listed()
    [keyless] = daemon.post("ratings", [change("d", {"id": 7})])["rejected"]
    assert "REPLICA IDENTITY FULL" in keyless["reason"]

    before = listed()
    daemon.kill()
    daemon.start()
    assert listed() == before
    assert daemon.stats("ratings")["counters"]["withdrawn_ratings"] == 5


def test_an_export_covers_every_shard_once_and_agrees_with_the_queries(new_daemon, tmp_path):
    daemon = new_daemon(models={"ratings": {"shards": 3}})
    daemon.start()
    crowd = [{"user": f"c{n}", "item": f"m{n % 100}", "rating": 4} for n in range(2000)]
    daemon.post("ratings", [*made("ratings", 3000), *crowd, {"user": "=1+1", "item": "m1", "rating": 5}])
    daemon.call("PUT", "ratings/items/m1", {"title": 'One, "the first"'})

    def export(*words):
        done = daemon.command("export", "ratings", *words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    lists = {entry.pop("user"): entry for entry in map(json.loads, export("lists", "n=3").splitlines())}
    assert len(lists) == len(export("users").splitlines()) == 2201
    assert lists["u7"] == daemon.get("ratings/recommend?user=u7&n=3")
    export("lists", "n=3", "--output", tmp_path / "lists.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "lists.csv").read_text())))
    assert [row["item"] for row in rows if row["user"] == "u7"] == [e["item"] for e in lists["u7"]["items"]]
    assert "'=1+1" in {row["user"] for row in rows}

    items = {row["item"]: row for row in csv.DictReader(io.StringIO(export("items", "--csv")))}
    assert len(items) == 100
    assert items["m1"]["title"] == 'One, "the first"'
    [first] = [entry for entry in map(json.loads, export("items").splitlines()) if entry["item"] == "m1"]
    assert [float(items["m1"][f"vector_{n + 1}"]) for n in range(32)] == first["vector"]
    assert [float(items["m1"][f"factors_{n + 1}"]) for n in range(8)] == first["factors"]
