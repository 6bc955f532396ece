"""The HTTP interface, its limits, and who may use it."""

import http.client
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlencode

import pytest
from openapi_spec_validator import validate

from events import MAKERS, answers, made
from harness.system import ROOT, until


def test_events_come_as_an_object_an_array_or_lines(daemon):
    events = made("ratings", 5)
    assert daemon.post("ratings", events[0]) == {"accepted": 1, "rejected": []}
    assert daemon.post("ratings", "\r\n".join(map(json.dumps, events[1:3])))["accepted"] == 2
    answer = daemon.post("ratings", [events[3], {**events[4], "rating": 1.7e9}, {"item": "m"}, events[4]])
    assert answer["accepted"] == 2
    assert [rejection["index"] for rejection in answer["rejected"]] == [1, 2]
    assert [record["ts"] for record in daemon.get("ratings/predictions")["records"]] == [
        event["ts"] for event in events
    ]
    assert sorted(record["reason"] for record in daemon.get("ratings/rejected")["records"]) == sorted(
        rejection["reason"] for rejection in answer["rejected"]
    )


def test_ids_stay_text_whatever_they_hold(daemon):
    odd = 'a/b?c=%20 "<é>\n\\'
    daemon.post("plays", [{"user": odd, "item": odd}, {"user": odd, "item": "other"}])
    daemon.call("PUT", f"plays/items/{quote(odd, safe='')}", {"title": odd})
    assert daemon.get("plays/predictions")["records"][0]["user"] == odd
    assert daemon.get("plays/similar?item=other")["items"][0]["title"] == odd
    assert daemon.call("DELETE", f"/v1/users/{quote(odd, safe='')}")["user"] == odd


def test_mistakes_get_a_problem_that_names_them(daemon):
    for method, path, body, status, words in [
        ("GET", "rating/stats", None, 404, "did you mean 'ratings'"),
        ("GET", "ratings/predikt", None, 404, "did you mean 'predict'"),
        ("GET", "ratings/predict?user=1", None, 400, "item"),
        ("GET", "ratings/recommend?usr=1", None, 400, "did you mean 'user'"),
        ("GET", "ratings/recommend?user=1&n=999999999", None, 400, "n"),
        ("GET", "ratings/predict?user=%zz", None, 400, "%25"),
        ("GET", "ratings/predictions?after=x", None, 400, "after"),
        ("GET", "ratings/events", None, 405, "POST"),
        ("POST", "ratings/events", "", 400, "no event"),
        ("POST", "ratings/rank", "[" * 100_000, 400, "JSON object"),
        ("POST", "ratings/events", " " * (33 << 20), 413, "http.max_body"),
    ]:
        answer = daemon.request(method, path, body)
        assert (answer.status, answer.headers["Content-Type"]) == (status, "application/problem+json"), path
        assert words in answer.json["detail"]


def test_the_routes_are_those_of_the_openapi_description(daemon):
    for model in MAKERS:
        daemon.post(model, made(model, 1000))
    description = daemon.get("/openapi.json")
    validate(description)
    documented = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for path, operations in description["paths"].items():
        assert re.sub(r"^/v1/models/\w+/|/\{id\}.*", "", path) in documented
        for method in ("get", "put", "post", "delete"):
            operation = operations.get(method, {})
            examples = {
                entry["name"]: entry["example"]
                for entry in operation.get("parameters", [])
                if "example" in entry
            }
            body = (
                operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("example")
            )
            answer = daemon.request(
                method.upper(), f"{path.replace('{id}', '1')}?{urlencode(examples, doseq=True)}", body
            )
            if operation:
                assert answer.status in (200, 404), (method, path, answer.text)
                assert "no such path" not in answer.text or path == "/"
            else:
                assert answer.status == 405


def test_many_small_chunked_requests_are_no_overload(daemon):
    connections = [http.client.HTTPConnection("127.0.0.1", daemon.port, timeout=60) for _ in range(20)]
    for connection in connections:
        connection.putrequest("POST", "/v1/models/plays/events")
        connection.putheader("Transfer-Encoding", "chunked")
        connection.endheaders(b'c\r\n{"user":"u",\r\n')
    for connection in connections:
        connection.send(b'b\r\n"item":"s"}\r\n0\r\n\r\n')
        assert json.load(connection.getresponse())["accepted"] == 1


def test_a_web_page_can_neither_read_nor_post(daemon):
    event = made("ratings", 1)
    assert daemon.request("GET", "ratings/stats", headers={"Host": "evil.example"}).status == 403
    assert daemon.request("GET", "ratings/stats", headers={"Host": "127.0.0.1.evil.example"}).status == 403
    for origin in ("http://evil.example", "null", "http://127.0.0.1:1"):
        assert daemon.request("POST", "ratings/events", event, {"Origin": origin}).status == 403
    assert daemon.request("POST", "ratings/events?wait=true", event, {"Origin": daemon.url}).status == 200
    assert daemon.stats("ratings")["events"] == 1


def test_tokens(new_daemon):
    refused = new_daemon().command("serve", "--listen", "0.0.0.0:0")
    assert refused.returncode == 2
    assert "token" in refused.stderr

    daemon = new_daemon(http={"admin_token": "admin-secret", "read_token": "read-secret"})
    daemon.start()
    paths = daemon.request("GET", "/openapi.json", headers={"Authorization": "Bearer read-secret"}).json[
        "paths"
    ]
    for path, operations in paths.items():
        for method, operation in operations.items():
            statuses = [
                daemon.request(
                    method.upper(), path.replace("{id}", "1"), headers={"Authorization": f"Bearer {token}"}
                ).status
                for token in ("", "admin-secre", "read-secret", "admin-secret")
            ]
            if path in ("/healthz", "/readyz"):
                assert statuses == [200] * 4
            else:
                assert statuses[:2] == [401, 401]
                assert (statuses[2] == 403) == ("202" in operation["responses"])
                assert statuses[3] not in (401, 403)


def test_idle_connections_are_bounded_and_time_out(new_daemon):
    daemon = new_daemon(http={"max_connections": 5, "timeout": "2s"})
    daemon.start()
    idle = [socket.create_connection(("127.0.0.1", daemon.port)) for _ in range(8)]
    assert daemon.request("GET", "/healthz").status == 503
    until(lambda: daemon.request("GET", "/healthz").status == 200)
    for connection in idle:
        connection.close()


@pytest.mark.parametrize("shards", [1, 2])
def test_learning_goes_on_under_a_flood_of_queries(new_daemon, shards):
    daemon = new_daemon(models={model: {"shards": shards} for model in MAKERS})
    daemon.start()
    for model in MAKERS:
        daemon.post(model, made(model, 1000))
    before = answers(daemon, ["ratings", "traffic"])
    paths = ["plays/map", "ratings/map", "plays/playlist", "traffic/forecast?steps=300", "/metrics"] * 60
    with ThreadPoolExecutor(60) as pool:
        flood = pool.map(lambda path: daemon.request("GET", path).status, paths)
        for batch in range(1, 6):
            daemon.post("plays", made("plays", 1000, 1000 * batch))
        assert {200} <= set(flood) <= {200, 503}
    assert daemon.stats("plays")["events"] == 6000
    assert answers(daemon, ["ratings", "traffic"]) == before
