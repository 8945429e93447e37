"""A real broker with an authorizer, and a listener for each way of logging in or of failing to."""

import os
import shlex
import subprocess
from datetime import datetime
from pathlib import Path

import trustme
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

from tests.servers.kafka import QUICK_START, SMALL, Broker, java
from tests.servers.processes import free_port

PASSWORD = "correct-horse-battery"
LONG_AGO = {"not_before": datetime(2020, 1, 1), "not_after": datetime(2021, 1, 1)}
_PROTOCOLS = {
    "login": "SASL_SSL",
    "unencrypted": "SASL_PLAINTEXT",
    "tls": "SSL",
    "mutual": "SSL",
    "expired": "SSL",
    "misnamed": "SSL",
    "forwarding": "PLAINTEXT",
}
_TOOLS = {"kafka-topics.sh": "TopicCommand", "kafka-acls.sh": "AclCommand"}
_MODULES = "org.apache.kafka.common.security"


class SecureBroker(Broker):
    """Without a login one is its administrator, as is `root`. `shop` and `guest` have only what they are granted."""

    format_options = tuple(
        f"--add-scram=SCRAM-SHA-{bits}=[name={user},password={PASSWORD}]"
        for bits in (256, 512)
        for user in ("root", "shop", "guest")
    )

    def __init__(self, directory):
        self._folder, self.authority = Path(directory), trustme.CA()
        self.ca_file = self.save("ca", self.authority.cert_pem)
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in _PROTOCOLS}
        self.more_listeners = [f"{name.upper()}://{address}" for name, address in self.addresses.items()]
        protocols = _PROTOCOLS | {"plaintext": "PLAINTEXT", "controller": "PLAINTEXT"}
        plain_login = f'{_MODULES}.plain.PlainLoginModule required user_root="{PASSWORD}";'
        scram_login = f"{_MODULES}.scram.ScramLoginModule required;"
        settings = {
            "listener.security.protocol.map": ",".join(f"{name.upper()}:{each}" for name, each in protocols.items()),
            "inter.broker.listener.name": "PLAINTEXT",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS;User:root",
            "auto.create.topics.enable": "false",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.keystore("broker", "127.0.0.1"),
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca_file,
            "ssl.principal.mapping.rules": "RULE:.*CN=([^,]*).*/$1/",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.login.plain.sasl.jaas.config": plain_login,
            "listener.name.login.scram-sha-256.sasl.jaas.config": scram_login,
            "listener.name.login.scram-sha-512.sasl.jaas.config": scram_login,
            "listener.name.unencrypted.sasl.enabled.mechanisms": "PLAIN",
            "listener.name.unencrypted.plain.sasl.jaas.config": plain_login,
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.expired.ssl.keystore.location": self.keystore("expired", "127.0.0.1", **LONG_AGO),
            "listener.name.misnamed.ssl.keystore.location": self.keystore("misnamed", "kafka.example.org"),
        }
        super().__init__(directory, settings=settings, tuning=SMALL)
        # The listener `forwarding` sends its clients on to one that they cannot use.
        advertised = self.addresses | {"plaintext": self.address, "forwarding": self.addresses["tls"]}
        with self._settings.open("a") as file:
            print("advertised.listeners=" + ",".join(f"{n.upper()}://{a}" for n, a in advertised.items()), file=file)

    def save(self, name, blob):
        blob.write_to_path(path := self._folder / f"{name}.pem")
        return str(path)

    def keystore(self, name, host, authority=None, **options):
        """A file with a key and its certificate."""
        certificate = (authority or self.authority).issue_cert(host, key_type=trustme.KeyType.RSA, **options)
        key = certificate.private_key_pem.bytes()
        pkcs8 = load_pem_private_key(key, None).private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        return self.save(name, trustme.Blob(pkcs8 + certificate.cert_chain_pems[0].bytes()))

    def administer(self, script):
        """Runs a shell script with Kafka's own tools on PATH, logged in as `root`."""
        (tools := self._folder / "bin").mkdir(exist_ok=True)
        for name, tool in _TOOLS.items():
            command = shlex.join([*java(), *QUICK_START, f"org.apache.kafka.tools.{tool}"])
            (tools / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (tools / name).chmod(0o755)
        (properties := self._folder / "admin client.properties").write_text(
            f"security.protocol=SASL_SSL\nssl.truststore.type=PEM\nssl.truststore.location={self.ca_file}\n"
            f'sasl.mechanism=PLAIN\nsasl.jaas.config={_MODULES}.plain.PlainLoginModule required username="root" '
            f'password="{PASSWORD}";\n'
        )
        environment = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}", "ADMIN_CONFIG": str(properties)}
        result = subprocess.run(["sh", "-c", script], env=environment, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout + result.stderr[-2000:]
