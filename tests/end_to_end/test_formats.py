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


def rounded(value):
    """Another compiler may round differently."""
    return json.loads(
        json.dumps(value), parse_float=lambda text: pytest.approx(float(text), rel=1e-3, abs=1e-4)
    )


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
        assert daemon.get(path) == rounded(answer)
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
