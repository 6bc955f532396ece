"""A real broker with TLS, SASL/SCRAM and access lists."""

import subprocess
import time

from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from events import made, settle
from harness.broker import Kafka
from harness.system import free_port, until

PASSWORD = "correct-horse-battery"


def test_tls_scram_and_rights(new_broker, new_daemon, name, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"]
    subprocess.run(
        [
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            "-keyout",
            key,
            "-out",
            certificate,
            *subject,
        ],
        check=True,
        capture_output=True,
    )
    (tmp_path / "store.pem").write_text(key.read_text() + certificate.read_text())
    port, secured = free_port(), free_port()
    broker = new_broker(
        port,
        [
            f"listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{port + 1},SASL_SSL://127.0.0.1:{secured}",
            "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
            "sasl.enabled.mechanisms=SCRAM-SHA-512",
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;",
            "ssl.keystore.type=PEM",
            f"ssl.keystore.location={tmp_path}/store.pem",
            "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users=User:ANONYMOUS",
            "--",
            "--standalone",
            "--cluster-id",
            "MkU3OEVBNTcwNTJENDM2Qk",
            "--add-scram",
            f"SCRAM-SHA-512=[name=freshet,password={PASSWORD}]",
        ],
    )
    broker.start()
    kafka = Kafka(broker.address)
    kafka.create(name + "-input")
    kafka.send(name + "-input", made("ratings", 100))
    secret = tmp_path / "password"
    properties = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": str(certificate),
        "sasl.mechanism": "SCRAM-SHA-512",
        "sasl.username": "freshet",
        "sasl.password": {"file": str(secret)},
    }
    daemon = new_daemon(kafka, models={"ratings": {"topics": name + "-input"}}, log={"level": "debug"})
    daemon.settings["kafka"] = {"brokers": f"127.0.0.1:{secured}", "properties": properties}

    secret.write_text("wrong-password\n")
    refused = daemon.command("serve", "--set", "log.level=warning")
    assert refused.returncode == 1
    [complaint] = refused.stderr.splitlines()
    assert "invalid credentials" in complaint
    assert "wrong-password" not in complaint

    secret.write_text(PASSWORD + "\n")
    unauthorised = daemon.command("check")
    assert unauthorised.returncode == 1
    assert "uthorization failed" in unauthorised.stdout

    # The rights that docs/operating.md lists.
    rights = [
        (ResourceType.TOPIC, name + "-input", [AclOperation.READ]),
        (
            ResourceType.TOPIC,
            name + ".",
            [
                AclOperation.CREATE,
                AclOperation.READ,
                AclOperation.WRITE,
                AclOperation.DELETE,
                AclOperation.ALTER,
                AclOperation.DESCRIBE_CONFIGS,
            ],
        ),
        (ResourceType.GROUP, name, [AclOperation.READ]),
        (ResourceType.TRANSACTIONAL_ID, name + ".", [AclOperation.WRITE]),
    ]
    bindings = [
        AclBinding(
            kind,
            prefix,
            ResourcePatternType.PREFIXED,
            "User:freshet",
            "*",
            operation,
            AclPermissionType.ALLOW,
        )
        for kind, prefix, operations in rights
        for operation in operations
    ]
    for granted in kafka.admin.create_acls(bindings).values():
        granted.result()
    checked = daemon.command("check")
    assert checked.returncode == 0, checked.stdout
    daemon.start()
    settle(daemon, "ratings", 100)
    daemon.call("POST", "ratings/snapshots")
    assert len(kafka.read(f"{name}.ratings.predictions")) == 100
    shown = [daemon.request("GET", path).text.encode() for path in ("/v1/models", "/v1/cluster", "/metrics")]
    daemon.stop()
    files = [daemon.log, *daemon.data.iterdir(), *(broker.folder / "data").glob(f"{name}.*/*.log")]
    assert not any(PASSWORD.encode() in content for content in shown + [file.read_bytes() for file in files])
    assert " error: " not in daemon.log.read_text()


def test_without_the_right_to_delete_records_nothing_pretends_to_erase(new_broker, new_daemon, name):
    broker = new_broker(
        options=[
            "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found=true",
        ]
    )
    broker.start()
    kafka = Kafka(broker.address)
    kafka.create(name)

    def rule(operation, permission):
        return AclBinding(
            ResourceType.TOPIC, name + ".", ResourcePatternType.PREFIXED, "User:*", "*", operation, permission
        )

    rules = [
        rule(AclOperation.ALL, AclPermissionType.ALLOW),
        rule(AclOperation.DELETE, AclPermissionType.DENY),
    ]
    for made_rule in kafka.admin.create_acls(rules).values():
        made_rule.result()
    daemon = new_daemon(kafka, snapshots={"erase_within": "2s", "interval": "500ms"})
    assert "cannot trim" in daemon.command("check").stdout
    daemon.start()
    assert "cannot trim" in daemon.command("check").stdout
    daemon.post("ratings", made("ratings", 100))
    refused = daemon.request("DELETE", "/v1/users/u1")
    assert refused.status == 409
    assert "the id stays" in refused.json["detail"]
    until(lambda: daemon.metric("freshet_snapshot_failures_total") >= 3)
    chunks = kafka.size(f"{name}.ratings.snapshots")
    daemon.post("ratings", made("ratings", 100, 100))
    time.sleep(3)
    assert kafka.size(f"{name}.ratings.snapshots") == chunks
