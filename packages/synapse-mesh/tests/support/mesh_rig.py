"""Seats with homes of their own, and a real Mosquitto on loopback."""

import contextlib
import datetime
import getpass
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace

import orjson
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from synapse.mesh import Broker, Listener, Mesh, Settings
from synapse.mesh.envelope import Envelope
from synapse.mesh.keys import canonical

_PATH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"])
MOSQUITTO = shutil.which("mosquitto", path=_PATH)
COMMAND = [sys.executable, "-c", "import sys; from synapse.core.cli import main; sys.exit(main())", "mesh"]


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found


def certificate(folder, name):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)]), datetime.timedelta(1)
    made = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / f"{name}.key").write_bytes(private)
    (folder / f"{name}.pem").write_bytes(made.public_bytes(pem))
    return folder / f"{name}.pem"


class Mosquitto:
    def __init__(self, folder, *, secure=False, extra=()):
        folder.mkdir()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.settings = Broker("127.0.0.1", port)
        lines = [
            f"user {getpass.getuser()}",
            f"listener {port} 127.0.0.1",
            f"allow_anonymous {not secure}".lower(),
        ]
        if secure:
            ca, password = certificate(folder, "broker"), folder / "password"
            password.write_bytes(b"\xef\xbb\xbfopen sesame\r\n")
            password.chmod(0o600)
            (folder / "logins").write_text("seat:open sesame\n")
            subprocess.run(["mosquitto_passwd", "-U", folder / "logins"], check=True, capture_output=True)
            lines += [
                f"certfile {ca}",
                f"keyfile {folder / 'broker.key'}",
                f"password_file {folder / 'logins'}",
            ]
            self.settings = Broker("localhost", port, ca, "seat", password)
        self._config = folder / "mosquitto.conf"
        self._config.write_text("\n".join([*lines, *extra, ""]))
        self.start()

    def start(self):
        self._process = subprocess.Popen([MOSQUITTO, "-c", self._config], stderr=subprocess.DEVNULL)

        def listens():
            assert self._process.poll() is None, "Mosquitto did not start"
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.settings.port)):
                return True

        until(listens)

    def kill(self):
        self._process.kill()
        self._process.wait()


def seats(folder, *names, broker=None, **settings):
    """Each has its own home, and has pinned the others. Without a broker they share a comms folder."""
    made = []
    for name in names:
        comms = folder / name / "comms" if broker else folder / "comms"
        made.append(Mesh(Settings(name, folder / name, comms, broker, **settings)))
    for mesh in made:
        for other in made:
            mesh.keyring.add(other.agent, other.identity.public_key)
    return made


def changed(mesh, **settings):
    return Mesh(replace(mesh.settings, **settings))


def variables(mesh):
    settings, broker = mesh.settings, mesh.settings.broker
    found = {"PA_AGENT_ID": settings.agent, "PA_HOME": settings.home, "PA_COMMS_DIR": settings.comms}
    if broker:
        found |= {
            "SYN_BROKER": f"{broker.host}:{broker.port}",
            "SYN_BROKER_TLS_CA": broker.ca,
            "SYN_BROKER_USER": broker.user,
            "SYN_BROKER_PASSFILE": broker.password_file,
        }
    return {name: str(value) for name, value in found.items() if value}


@contextlib.contextmanager
def process(mesh, *words, command=COMMAND):
    started = subprocess.Popen(
        [*command, *words], env=os.environ | variables(mesh), stdout=subprocess.DEVNULL
    )
    try:
        yield started
    finally:
        started.kill()
        started.wait()


@contextlib.contextmanager
def running(service):
    """A `Listener`, a `Runner`, or a mesh to listen for."""
    service = Listener(service) if isinstance(service, Mesh) else service
    listener = getattr(service, "listener", service)
    thread = threading.Thread(target=service.run, daemon=True)
    thread.start()
    try:
        until(lambda: listener.ready.is_set() or not thread.is_alive())
        assert thread.is_alive()
        yield listener
    finally:
        listener.stop()
        thread.join(30)


def bodies(mesh, **options):
    return [message.body for message in mesh.read(10_000, **options).messages]


def stored(mesh):
    """The bodies in the file itself, where no reader hides a repeat."""
    return [orjson.loads(record["payload"])["body"] for record in mesh.inbox.lines]


def state_of(mesh, agent):
    return {each.agent: each.state for each in mesh.who(0.4)}.get(agent)


def signed(mesh, to, body, **fields):
    """A payload that is truly signed, over whatever fields are given."""
    made = {
        k: v
        for k, v in Envelope.signed(mesh.identity, to, body).fields.items()
        if k[:4] not in ("_sig", "_key")
    }
    return orjson.dumps(made | fields | mesh.identity.signature_fields(canonical(made | fields)))


def dated(seconds):
    return (datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=seconds)).isoformat()


def plant(mesh, *payloads, arrived=0):
    """Records that claim to have been verified."""
    claim = {"topic": "agent/x/inbox", "received_at": dated(arrived), "_verify": {"status": "ok"}}
    mesh.inbox.lines.append(claim | {"payload": payload.decode()} for payload in payloads)


def publish(mesh, to, *payloads):
    link = mesh.courier().link
    for payload in payloads:
        link.publish(f"agent/{to}/inbox", payload)
    assert link.flush()
