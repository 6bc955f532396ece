"""The shipped Compose settings, rules and dashboards, run natively against a real Prometheus."""

import itertools
import json
import random
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from urllib.parse import urlencode

import yaml

from harness.system import FRESHET, ROOT, free_port, until

CONFIG = ROOT / "config"
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


@contextmanager
def running(*command):
    process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
    try:
        yield
    finally:
        process.kill()
        process.wait()


def promtool(*arguments, text=None):
    done = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_rules_pass_their_own_tests():
    promtool("check", "rules", CONFIG / "prometheus/rules.yml")
    promtool("test", "rules", ROOT / "tests/end_to_end/rules_test.yml")


def test_compose_pins_its_images_and_opens_ports_on_loopback_only():
    for service in SERVICES.values():
        assert "build" in service or service["image"].split(":")[1].lstrip("v")[0].isdigit()
        assert all(
            port.startswith("127.0.0.1:") and "healthcheck" in service for port in service.get("ports", [])
        )


def test_prometheus_scrapes_the_compose_stack_and_every_panel_has_data(kafka, tmp_path):
    port, prometheus = free_port(), f"127.0.0.1:{free_port()}"

    def native(text):
        for inside, here in {
            "/tokens/": f"{tmp_path}/",
            "/etc/freshet/": f"{tmp_path}/",
            "kafka:19092": kafka.address,
            "freshet:8790": f"127.0.0.1:{port}",
            "rules.yml": f"{CONFIG}/prometheus/rules.yml",
            "5s": "1s",
            "$$": "$",
        }.items():
            text = text.replace(inside, here)
        return text

    def command(service):
        return [native(word) for word in SERVICES[service]["command"]]

    def has_data(expression):
        for variable, value in {"$model": ".*", "$series": "europe", "$__rate_interval": "1m"}.items():
            expression = expression.replace(variable, value)
        with (
            suppress(OSError),
            urllib.request.urlopen(
                f"http://{prometheus}/api/v1/query?{urlencode({'query': expression})}"
            ) as answer,
        ):
            return any(series["value"][1] != "NaN" for series in json.load(answer)["data"]["result"])

    subprocess.run(command("tokens"), check=True)
    for file in (CONFIG / "compose.json", CONFIG / "prometheus/prometheus.yml"):
        (tmp_path / file.name).write_text(native(file.read_text()))
    with (
        running(
            FRESHET, *command("freshet"), "--listen", f"127.0.0.1:{port}", "--data-dir", tmp_path / "data"
        ),
        running(FRESHET, *command("events")),
        running(
            "prometheus",
            f"--config.file={tmp_path}/prometheus.yml",
            f"--storage.tsdb.path={tmp_path}/tsdb",
            f"--web.listen-address={prometheus}",
        ),
    ):
        for dashboard in (CONFIG / "grafana/dashboards").iterdir():
            for panel in json.loads(dashboard.read_text())["panels"]:
                for target in panel["targets"]:
                    print(target["expr"])
                    assert until(lambda target=target: has_data(target["expr"]), pause=0.5)
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/metrics",
            headers={"Authorization": "Bearer " + (tmp_path / "read").read_text().strip()},
        )
        with urllib.request.urlopen(request) as answer:
            metrics = answer.read().decode()
    promtool("check", "metrics", text=metrics)
    documented = (ROOT / "docs/metrics.md").read_text()
    names = [line.split()[2] for line in metrics.splitlines() if line.startswith("# TYPE")]
    assert [name for name in names if name.removeprefix("freshet_") not in documented] == []


def test_an_outage_is_one_alert_through_a_restart(new_daemon, tmp_path):
    daemon = new_daemon(models={"traffic": {"gauge_limit": 1, "shards": 2}})
    daemon.start()
    prometheus = f"127.0.0.1:{free_port()}"
    settings = {
        "global": {"scrape_interval": "200ms", "scrape_timeout": "200ms", "evaluation_interval": "200ms"},
        "rule_files": [str(CONFIG / "prometheus/rules.yml")],
        "scrape_configs": [{"job_name": "freshet", "static_configs": [{"targets": [daemon.url[7:]]}]}],
    }
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(settings))
    chance, minutes = random.Random(1), itertools.count(int(time.time()) // 60 - 5000)

    def send(count, level):
        events = [
            {"series": series, "ts": 60 * minute, "value": round(mean + mean**0.5 * chance.gauss(0, 1))}
            for minute in itertools.islice(minutes, count)
            for series, mean in {"a": 75, "b": 75, "c": 75, "shop": level}.items()
        ]
        daemon.post("traffic", events)

    def alerts():
        with suppress(OSError), urllib.request.urlopen(f"http://{prometheus}/api/v1/alerts") as answer:
            return [a for a in json.load(answer)["data"]["alerts"] if a["state"] == "firing"]

    def watch(seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            assert [alert["activeAt"] for alert in alerts()] == [first["activeAt"]]
            time.sleep(0.1)

    with running(
        "prometheus",
        f"--config.file={tmp_path}/prometheus.yml",
        f"--storage.tsdb.path={tmp_path}/tsdb",
        f"--web.listen-address={prometheus}",
    ):
        send(3000, 75)
        send(5, 0)
        (first,) = until(alerts)
        assert (first["labels"]["series"], first["labels"]["severity"]) == ("shop", "critical")
        assert "shop in traffic is down" in first["annotations"]["summary"]
        send(180, 0)
        watch(1)
        daemon.kill()
        watch(2)
        daemon.start()
        watch(2)
        (incident,) = daemon.get("traffic/incidents?open=true")["incidents"]
        assert incident["size"] == "0% of normal"
        send(15, 75)
        assert until(lambda: alerts() == [])
    assert "gauge_limit leaves series out" in daemon.log.read_text()
