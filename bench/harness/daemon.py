"""A `freshet serve` process."""

import http.client
import json
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .system import FRESHET, free_port, until


@dataclass
class Answer:
    status: int  # 0 if nobody answered.
    text: str
    headers: dict[str, str]

    @property
    def json(self) -> Any:
        return json.loads(self.text)


class Daemon:
    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        folder.mkdir(parents=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.data = folder / "data"
        self.config = folder / "freshet.json"
        self.log = folder / "log"
        self.settings = {"listen": f"127.0.0.1:{self.port}", "data_dir": str(self.data), **settings}
        self.program: list[str | Path] = [FRESHET]
        self.process: subprocess.Popen[bytes]

    def launch(self, *arguments: str) -> None:
        self.config.write_text(json.dumps(self.settings))
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*self.program, "serve", "--config", self.config, *arguments], stderr=log
            )

    def start(self, *arguments: str) -> None:
        self.launch(*arguments)
        self.await_ready()

    def await_ready(self) -> None:
        until(
            lambda: self.process.poll() is not None or self.request("GET", "/readyz").status == 200, 300, 0.01
        )
        if self.process.poll() is not None:
            raise RuntimeError(self.log.read_text())

    def stop(self) -> None:
        self.process.send_signal(signal.SIGTERM)
        if self.process.wait(120) != 0:
            raise RuntimeError(self.log.read_text())

    def kill(self, lose_disk: bool = False) -> None:
        self.process.kill()
        self.process.wait()
        if lose_disk:
            shutil.rmtree(self.data, ignore_errors=True)

    def command(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        """Another freshet command, under the same settings."""
        self.config.write_text(json.dumps(self.settings))
        return subprocess.run(
            [*self.program, *arguments, "--config", self.config], capture_output=True, text=True, timeout=300
        )

    def request(
        self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None
    ) -> Answer:
        """A path without a leading slash is below /v1/models/."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        content = body if body is None or isinstance(body, str | bytes) else json.dumps(body)
        try:
            connection.request(
                method, path if path.startswith("/") else "/v1/models/" + path, content, headers or {}
            )
            response = connection.getresponse()
            return Answer(response.status, response.read().decode(), dict(response.headers))
        except (OSError, http.client.HTTPException) as error:
            return Answer(0, str(error), {})
        finally:
            connection.close()

    def call(self, method: str, path: str, body: Any = None) -> Any:
        answer = self.request(method, path, body)
        if answer.status != 200:
            raise RuntimeError(f"{method} {path}: {answer.status} {answer.text}")
        return answer.json

    def get(self, path: str) -> Any:
        return self.call("GET", path)

    def post(self, model: str, events: Any) -> Any:
        return self.call("POST", f"{model}/events?wait=true", events)

    def stats(self, model: str) -> dict[str, Any]:
        """Empty while the model is not ready."""
        answer = self.request("GET", f"{model}/stats")
        return dict(answer.json) if answer.status == 200 else {}

    def await_events(self, model: str, count: int, seconds: float = 120) -> None:
        until(lambda: self.stats(model).get("events", -1) >= count, seconds)

    def metric(self, name: str, **labels: str) -> float:
        """The sum over the series that have these labels."""
        return sum(
            float(line.rpartition(" ")[2])
            for line in self.request("GET", "/metrics").text.splitlines()
            if line.startswith((name + "{", name + " "))
            and all(f'{k}="{v}"' in line for k, v in labels.items())
        )
