"""Installing, the layers, and the manual's examples."""

import json
import os
import re
import signal
import subprocess
from contextlib import suppress

import pytest

from harness.system import BUILD, FRESHET, ROOT, free_port

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_package_runs_the_demo_outside_the_checkout(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    [package] = tmp_path.glob("freshet_*.deb")
    assert "libsqlite3" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path)
    assert (tmp_path / "usr/lib/systemd/system/freshet.service").exists()
    binary = tmp_path / "usr/bin/freshet"
    assert (
        run(binary, "demo", "--listen", "127.0.0.1:0", "--events", "1000", cwd=tmp_path).count("1000 learned")
        == 3
    )
    for example in (tmp_path / "usr/share/freshet").glob("*.json"):
        run(binary, "check", "--config", example, "--brokers", "", cwd=tmp_path, env={"KAFKA_PASSWORD": "x"})


def test_another_project_finds_the_installed_library(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix", "--component", "library")
    run("cmake", "-S", ROOT / "tests/library_user", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix")
    run("cmake", "--build", tmp_path)
    assert json.loads(run(tmp_path / "library_user"))["predicted"] == 4.5


def test_includes_run_one_way():
    libraries = ["common", "online_models", "stream", "daemon/engine"]
    allowed = {
        "common": [],
        "online_models": ["common"],
        "stream": ["common"],
        "daemon/engine": libraries,
        "daemon/settings": libraries,
        "daemon/metrics": libraries,
        "daemon/web": libraries,
        "daemon/http": [*libraries, "daemon/settings", "daemon/metrics", "daemon/web"],
    }
    for folder, others in allowed.items():
        for file in (ROOT / folder).rglob("*.[ch]pp"):
            for included in re.findall(r'#include "(.*/.*)"', file.read_text()):
                assert included.startswith((folder, *others)), file


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_has_sound_links_and_settings(page, tmp_path):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()
    for settings in blocks(page, "jsonc"):
        (tmp_path / "settings.json").write_text(
            settings if settings.startswith("{") else "{" + settings + "}"
        )
        run(
            FRESHET,
            "check",
            "--config",
            "settings.json",
            "--brokers",
            "",
            cwd=tmp_path,
            env={"KAFKA_PASSWORD": "x"},
        )


def follow(page, kafka, folder, name):
    """Runs the page's commands, on topics of its own."""
    script = "set -euo pipefail\n" + "".join(blocks(ROOT / "docs" / page, "sh"))
    listen = f"127.0.0.1:{free_port()}"
    script = (
        script.replace("127.0.0.1:8790", listen)
        .replace("localhost:9092", kafka.address)
        .replace("shop-", f"{name}-")
    )
    environment = {"PATH": f"{BUILD}:{os.environ['PATH']}", "FRESHET_LISTEN": listen, "FRESHET_NAME": name}
    shell = subprocess.Popen(["bash", "-c", script], cwd=folder, env=environment, start_new_session=True)
    try:
        assert shell.wait(180) == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)


def test_the_tutorial_works_as_written(kafka, tmp_path, name):
    follow("tutorial.md", kafka, tmp_path, name)
    assert [record["user"] for record in kafka.read(f"{name}.ratings.predictions")] == ["ada"]


def test_the_shop_works_as_written(kafka, tmp_path, name):
    for topic in ("events", "products"):
        kafka.create(f"{name}-{topic}", 1)
    follow("shop.md", kafka, tmp_path, name)
    assert len((tmp_path / "newsletter.csv").read_text().splitlines()) == 1 + 3 * 401
