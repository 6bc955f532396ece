"""The page and the backtest report, in headless Chromium."""

import json
import os
import shutil
import subprocess

import pytest
from selenium import webdriver

from events import made
from harness.system import FRESHET, until

MARKUP = "</script><img src=x onerror=\"document.title='run'\"><!--{0}"
OFFLINE = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in [
        "--headless",
        "--disable-gpu",
        "--window-size=1400,1200",
        *OFFLINE,
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def with_markup(model):
    field = "series" if model == "traffic" else "item"
    return [*({**event, field: MARKUP + event[field]} for event in made(model, 2000)), {"ts": MARKUP}]


def assert_drawn_and_harmless(browser, charts):
    drawn = "return Object.values(Chart.instances).filter(chart => chart.data.datasets.some(set => set.data.length)).length"
    until(lambda: browser.execute_script(drawn) == charts)
    until(lambda: "</script><img" in browser.find_element("tag name", "main").text)
    assert browser.title == "Freshet"
    assert browser.find_elements("tag name", "img") == []
    assert browser.get_log("browser") == []


@pytest.mark.parametrize("token", ["", "secret"])
def test_the_page_draws_every_model_and_tries_a_user(browser, new_daemon, token):
    daemon = new_daemon(http={"admin_token": token})
    daemon.start()
    for model in ("ratings", "traffic", "plays"):
        daemon.request(
            "POST", f"{model}/events?wait=true", with_markup(model), {"Authorization": f"Bearer {token}"}
        )
    browser.get(f"http://me:{token}@127.0.0.1:{daemon.port}/" if token else daemon.url)
    for model, query, text in [
        ("ratings", "recommend", "u1"),
        ("plays", "next", "u1"),
        ("plays", "playlist", MARKUP + "s1"),
    ]:
        field = f"[data-model={model}] [name={query}]"
        until(lambda field=field: browser.find_elements("css selector", field))[0].send_keys(text + "\n")
        entries = until(lambda model=model: browser.find_elements("css selector", f"[data-model={model}] li"))
        assert len(entries) == 10
    assert browser.find_element("css selector", "[data-model=ratings] li").text.startswith(MARKUP)
    assert_drawn_and_harmless(browser, 9)
    browser.get("about:blank")


@pytest.mark.parametrize("model", ["ratings", "traffic", "plays"])
def test_a_backtest_report_needs_no_daemon(browser, tmp_path, model):
    report = tmp_path / "report.html"
    subprocess.run(
        [FRESHET, "replay", model, "-", "--report", report],
        input=json.dumps(with_markup(model)),
        text=True,
        check=True,
    )
    browser.get(report.as_uri())
    assert_drawn_and_harmless(browser, 2)
