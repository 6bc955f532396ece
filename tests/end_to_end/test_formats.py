"""What each release stored opens whole. The samples in tests/formats are never changed.

To add one for a new format version: PYTHONPATH=bench python tests/end_to_end/test_formats.py VERSION
"""

import json
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import pytest

from events import QUERIES, made
from harness.daemon import Daemon
from harness.system import ROOT

SAMPLES = ROOT / "tests/formats"
KINDS = {"ratings": "rating", "traffic": "traffic", "plays": "play"}
BLOCKS = {
    "ratings": [{"method": "kalman", "lists": "sequence"}, {"method": "sgd"}, {"method": "temporal"}],
    "traffic": [
        {"method": "auto"},
        {"method": "autoregression"},
        {"method": "linear_decay"},
        {"method": "exponential_decay"},
        {"method": "window", "step": "1s", "aggregate": "mean", "silent_slots": 0},
    ],
    "plays": [{"method": "reranked"}, {"method": "embedding"}],
}


def assert_kept(answer, stored, tolerance):
    """Later releases add fields, and calibrate intervals better. Another compiler may round differently."""
    if isinstance(stored, dict):
        assert answer.keys() >= stored.keys()
        for key in stored.keys() - {"lower", "upper"}:
            assert_kept(answer[key], stored[key], 1e-3 if key == "ts" else tolerance)
        for key in stored.keys() & {"lower", "upper"}:
            assert answer[key] == pytest.approx(stored[key], rel=0.15 if "ts" in stored else tolerance)
    elif isinstance(stored, list):
        for new, old in zip(answer, stored, strict=True):
            assert_kept(new, old, tolerance)
    elif isinstance(stored, str) or stored is None or (tolerance == 1e-3 and isinstance(stored, int)):
        assert answer == stored
    else:
        assert answer == pytest.approx(stored, rel=tolerance, abs=1e-4)


def assert_entries_kept(entries, stored):
    """Later releases order lists by more than was stored, but know the same of each item."""
    by_item = {entry["item"]: entry for entry in entries}
    for entry in stored:
        today = by_item[entry["item"]]
        assert today.get("probability", 0) == pytest.approx(entry.pop("probability", 0), abs=0.025)
        assert_kept(today, entry, 1e-3)


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.tar.gz")), ids=lambda path: path.name)
@pytest.mark.parametrize("removed", ["nothing", "*.snapshot", "log.sqlite*"])
def test_a_stored_sample_opens_whole(new_daemon, sample, removed):
    daemon = new_daemon(name="freshet")
    with tarfile.open(sample) as archive:
        archive.extractall(daemon.data, filter="data")
    for file in daemon.data.glob(removed):
        file.unlink()
    expected = json.loads((daemon.data / "expected.json").read_text())
    daemon.settings["models"] = expected["models"]
    daemon.start()
    for path, answer in expected["answers"].items():
        if "items" in answer:
            assert_entries_kept(daemon.get(f"{path}&n=1000")["items"], answer["items"])
            continue
        # The journal's tail is learned by today's `auto`.
        assert_kept(daemon.get(path), answer, 0.05 if path.startswith("auto/") else 1e-3)
    assert {model: daemon.stats(model)["events"] for model in expected["models"]} == expected["events"]


def make_sample(folder, version):
    defaults = {block["method"]: default for default, blocks in BLOCKS.items() for block in blocks}
    models = {
        block["method"]: {"kind": KINDS[default], **block}
        for default, blocks in BLOCKS.items()
        for block in blocks
    }
    daemon = Daemon(folder / "daemon", {"models": models})
    daemon.start()
    for model, default in defaults.items():
        field, kept = ("series", {"s0"}) if default == "traffic" else ("user", {"u1", "u2", "u3"})
        events = [
            event for event in made(default, 2000 if default == "ratings" else 400) if event[field] in kept
        ]
        if "step" in models[model]:
            for age, event in enumerate(reversed(events)):
                event["ts"] = int(1000 * time.time()) - 500 * age
        daemon.post(model, [{**event, "event_id": str(number)} for number, event in enumerate(events[:-5])])
        daemon.call("POST", f"{model}/snapshots")
        daemon.post(model, [*events[-5:], {}])
        if default != "traffic":
            daemon.call("PUT", f"{model}/items/{events[0]['item']}", {"title": "A title", "tags": ["tag"]})
        if default != "ratings":
            daemon.call(
                "PUT",
                f"{model}/patterns/p",
                {"label": "p", "values" if default == "traffic" else "items": [1, 2, 3]},
            )
    daemon.call("DELETE", "/v1/users/u3")
    time.sleep(10)  # A slot that was left open would close later, and change the answers.
    paths = [f"{model}/{query}" for model, default in defaults.items() for query in QUERIES[default]]
    expected = {
        "models": models,
        "answers": {path: daemon.get(path) for path in paths},
        "events": {model: daemon.stats(model)["events"] for model in models},
    }
    daemon.stop()
    (daemon.data / "expected.json").write_text(json.dumps(expected))
    with tarfile.open(SAMPLES / f"{version}.tar.gz", "x:gz") as archive:
        for file in sorted(daemon.data.iterdir()):
            archive.add(file, file.name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make_sample(Path(scratch), sys.argv[1])
