"""What is left of an erased user, on both logs."""

import json
import time

from events import made, settle
from harness.system import until

GONE = "somebody-who-asked"


def rating_by(user, item="m1"):
    return {"user": user, "item": item, "rating": 4}


def test_an_erased_user_stays_erased(daemon):
    for model in ("ratings", "plays"):
        daemon.post(model, made(model, 1000))
    assert daemon.get("plays/next?user=u1")["source"] == "personal"
    daemon.call("DELETE", "/v1/users/u1")
    daemon.kill()
    daemon.start()
    assert (
        daemon.get("plays/next?user=u1")["source"]
        == daemon.get("ratings/recommend?user=u1")["source"]
        == "popular"
    )


def test_the_id_leaves_the_embedded_log_in_time_and_others_records_stay(new_daemon):
    daemon = new_daemon(snapshots={"erase_within": "3s"})
    daemon.start()
    daemon.post(
        "ratings", [*made("ratings", 50), rating_by(GONE), {**rating_by(GONE), "rating": 1e9}, {"user": GONE}]
    )
    daemon.post("ratings", [{"who": GONE}, {"user": "u1", "item": "m1", "rating": "none"}])
    daemon.post("plays", {"user": GONE, "item": "s1"})

    def holders():
        return [
            file.name
            for file in daemon.data.iterdir()
            if file.is_file() and GONE.encode() in file.read_bytes()
        ]

    assert holders()
    daemon.call("DELETE", f"/v1/users/{GONE}")
    until(lambda: not holders(), 10)
    assert len(daemon.get("ratings/predictions")["records"]) == 50
    assert [
        json.loads(record["original"])["user"] for record in daemon.get("ratings/rejected")["records"]
    ] == ["u1"]


def test_a_model_that_is_added_later_publishes_nothing_about_an_erased_user(kafka, new_daemon, name):
    kafka.create(name)
    kafka.send(name, [*made("ratings", 100), rating_by(GONE)])
    daemon = new_daemon(kafka)
    daemon.start()
    settle(daemon, "ratings", 101)
    daemon.call("DELETE", f"/v1/users/{GONE}")
    daemon.stop()
    daemon.settings["models"]["later"] = {"kind": "play", "topics": name}
    daemon.start()
    settle(daemon, "later", 100)
    assert daemon.stats("later")["causes"]["skipped"] == {"erased": 1}
    for topic in ("later.predictions", "later.journal", "erasures"):
        assert not any(GONE.encode() in message.value() for message in kafka.messages(f"{name}.{topic}"))


def test_a_record_stamped_ahead_neither_escapes_an_erasure_nor_prolongs_it(kafka, new_daemon, name):
    kafka.create(name)
    producer = kafka.producer()
    for user in ("u1", GONE):
        event = json.dumps({**rating_by(user), "ts": int(time.time())})
        producer.produce(name, event, user, timestamp=int(1000 * (time.time() + 59 * 60)))
    producer.flush()
    daemon = new_daemon(kafka)
    daemon.start()
    settle(daemon, "ratings", 2)
    daemon.call("DELETE", f"/v1/users/{GONE}")
    kafka.send(name, [rating_by(GONE, "m2")])
    daemon.await_events("ratings", 3, 10)
    daemon.call("POST", "ratings/rebuild")
    settle(daemon, "ratings", 2)
    assert daemon.stats("ratings")["causes"]["skipped"] == {"erased": 1}
