import json
import subprocess

import pytest

from events import made
from harness.system import FRESHET

COMMANDS = [
    "serve",
    "demo",
    "check",
    "replay",
    "query",
    "inspect",
    "produce",
    "items",
    "calendar",
    "snapshot list",
    "snapshot save",
    "snapshot restore",
    "rebuild",
    "backfill",
    "resume",
]


@pytest.fixture
def freshet(tmp_path):
    return lambda *arguments, text=None: subprocess.run(
        [FRESHET, *arguments], input=text, capture_output=True, text=True, cwd=tmp_path, timeout=120
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(freshet, command):
    shown = freshet(*command.split(), "--help")
    assert shown.returncode == 0
    assert f"Example:\n  freshet {command}" in shown.stdout


def test_exit_statuses(freshet):
    assert freshet().returncode == 2
    assert freshet("replay", "nothing", "-").returncode == 2
    assert freshet("check", "--set", "lisen=1").returncode == 2
    assert freshet("replay", "ratings", "missing.csv").returncode == 1
    assert (
        freshet("replay", "ratings", "-", text="user,item,rating,ts\na,b,great,1700000000\n").returncode == 1
    )


def test_the_demo_ends_by_itself_and_leaves_nothing(freshet, tmp_path):
    shown = freshet("demo", "--listen", "127.0.0.1:0", "--events", "3000", "--set", "log.format=json")
    assert shown.returncode == 0
    assert shown.stdout.count("3000 learned") == shown.stdout.count("a prediction: {") == 3
    assert all(json.loads(line)["level"] == "info" for line in shown.stderr.splitlines())
    assert list(tmp_path.iterdir()) == []


def test_replay_reads_standard_input_and_reports_beside_baselines(freshet):
    report = json.loads(
        freshet("replay", "ratings", "-", "--json", text=json.dumps(made("ratings", 5000))).stdout
    )
    assert report["events"] == 5000
    assert report["accuracy"]["rmse"] < min(
        report["baselines"][name]["rmse"] for name in ("global_mean", "item_mean")
    )
    assert {"hit@10", "shown@10"} <= report["accuracy"].keys() & report["baselines"]["popularity"].keys()


def test_a_failed_replay_keeps_earlier_results_and_a_good_one_replaces_them(freshet, tmp_path):
    output, rejected = tmp_path / "out.jsonl", tmp_path / "rejected.jsonl"
    output.write_text("earlier\n")
    files = ["--output", output, "--rejected", rejected]
    assert freshet("replay", "ratings", "missing.csv", *files).returncode == 1
    assert freshet("replay", "ratings", "-", *files, text="user,item,rating\na,b,great\n").returncode == 1
    assert output.read_text() == "earlier\n"
    assert "great" in rejected.read_text()
    assert freshet("replay", "ratings", "-", *files, text="user,item,rating\na,b,4\n").returncode == 0
    assert json.loads(output.read_text())["rating"] == 4
    assert rejected.read_text() == ""


def test_a_series_name_is_no_formula_in_csv(freshet):
    events = [{**event, "series": "=1+1"} for event in made("traffic", 80)[::8]]
    lines = freshet(
        "query", "traffic", "forecast", "steps=2", "--from", "-", "--csv", text=json.dumps(events)
    ).stdout.splitlines()
    assert lines[0].startswith("series,time,ts,value,lower,upper")
    assert [line.split(",")[0] for line in lines[1:]] == ["'=1+1"] * 2


def test_produce_items_and_query_reach_a_daemon(daemon, tmp_path):
    (tmp_path / "ratings.json").write_text(json.dumps(made("ratings", 500)))
    (tmp_path / "movies.csv").write_text('movieId,title,genres\nm1,"One, The",Drama|War\n')
    assert "500 sent" in daemon.command("produce", "ratings", tmp_path / "ratings.json").stdout
    assert daemon.command("items", "ratings", tmp_path / "movies.csv").returncode == 0
    listed = json.loads(daemon.command("query", "ratings", "recommend", "user=new", "tag=War").stdout)
    assert listed == daemon.get("ratings/recommend?user=new&tag=War")
    assert [item["title"] for item in listed["items"]] == ["One, The"]
    assert (
        "Drama|War" in daemon.command("query", "ratings", "recommend", "user=new", "--csv", "tag=War").stdout
    )
