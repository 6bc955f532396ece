import os
import uuid

import pytest

from harness.broker import Broker, Kafka
from harness.daemon import Daemon


def pytest_collection_modifyitems(items):
    for item in items:
        if {"kafka", "new_broker"} & set(item.fixturenames):
            item.add_marker(pytest.mark.broker)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    if "TEST_BROKERS" in os.environ:
        yield Kafka(os.environ["TEST_BROKERS"])
        return
    broker = Broker(tmp_path_factory.mktemp("kafka"))
    broker.start()
    yield Kafka(broker.address)
    broker.stop()


@pytest.fixture
def new_broker(tmp_path):
    brokers = []

    def make(port=0, options=()):
        brokers.append(Broker(tmp_path / f"broker{len(brokers)}", port, options))
        return brokers[-1]

    yield make
    for broker in brokers:
        broker.stop()


@pytest.fixture
def name():
    """Of the deployment, and of its input topic."""
    return "t" + uuid.uuid4().hex[:10]


@pytest.fixture
def new_daemon(tmp_path, name):
    """Makes daemons that are not yet started. On Kafka, the one model by default reads the topic `name`."""
    daemons = []

    def make(kafka=None, **settings):
        if kafka:
            settings = {
                "kafka": {"brokers": kafka.address},
                "cluster": {"session_timeout": "2s"},
                "models": {"ratings": {"topics": name}},
                **settings,
            }
        daemons.append(Daemon(tmp_path / f"daemon{len(daemons)}", {"name": name, **settings}))
        return daemons[-1]

    yield make
    for daemon in daemons:
        if hasattr(daemon, "process"):
            daemon.kill()
            log = daemon.log.read_text(errors="replace")
            print(log[-6000:])
            assert "Sanitizer" not in log


@pytest.fixture
def daemon(new_daemon):
    """On the embedded log, with the default models."""
    started = new_daemon()
    started.start()
    return started
