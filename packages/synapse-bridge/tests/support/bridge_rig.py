"""Real servers for the bridge's tests, each on a loopback port that the system chose."""

import contextlib
import datetime
import re
import socket
import subprocess
import sys
import threading
import time

import orjson
from shelf_host import open_shelf
from websockets.sync.client import connect

from synapse.server.access import user_token
from synapse.server.websocket import SynapseServer

SYNAPSE = "import sys; from synapse.core.cli import main; sys.exit(main())"


@contextlib.contextmanager
def served(folder, title="shelf", port=0, **options):
    shelf, session = open_shelf(folder)
    shelf.title, shelf.stuck_for = title, 0.0
    shelf.busy_for = lambda: shelf.stuck_for
    with session, SynapseServer(port, session=session, announce=len, **options) as server:
        yield shelf, server


class Wire:
    """A client that knows only the frames."""

    def __init__(self, socket):
        self.socket = socket

    def send(self, type, payload=None, **fields):
        self.socket.send(orjson.dumps({"type": type, "payload": payload, **fields}), text=True)

    def read(self):
        return orjson.loads(self.socket.recv(20))

    def ask(self, type, payload=None, **fields):
        self.send(type, payload, **fields)
        return self.read()


@contextlib.contextmanager
def dialled(url, token=None, *, authenticate=True, **options):
    with connect(url, proxy=None, compression=None, close_timeout=1, max_queue=None, **options) as socket:
        wire = Wire(socket)
        assert wire.read()["type"] == "auth_required"
        if authenticate:
            assert wire.ask("authenticate", {"key": token or user_token()})["type"] == "auth_success"
        yield wire


@contextlib.contextmanager
def stuck(shelf):
    """Holds the host, as a long cook holds Houdini's main thread."""
    held, release = threading.Event(), threading.Event()
    holder = threading.Thread(target=shelf.visit, args=(lambda: (held.set(), release.wait()),))
    holder.start()
    held.wait()
    try:
        yield
    finally:
        release.set()
        holder.join()


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextlib.contextmanager
def command(*words, prelude=""):
    """A `synapse` command that serves, and its URL."""
    line = [sys.executable, "-c", f"{prelude}\n{SYNAPSE}", *map(str, words)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"\w+://\S+", process.stdout.readline())[0]
        finally:
            process.kill()


@contextlib.contextmanager
def faulty_link(port):
    """Relays to one of our servers. Once `cut` is set, it hangs up in place of passing on the next answer."""
    cut = threading.Event()

    def relay(source, sink, answers):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and not (answers and cut.is_set()):
                sink.sendall(data)
            if data:
                cut.clear()
            sink.shutdown(socket.SHUT_RDWR)
        source.close()

    def accept(listening):
        with contextlib.suppress(OSError):
            while True:
                near, far = listening.accept()[0], socket.create_connection(("127.0.0.1", port))
                for arguments in ((near, far, False), (far, near, True)):
                    threading.Thread(target=relay, args=arguments, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listening:
        threading.Thread(target=accept, args=(listening,), daemon=True).start()
        yield listening.getsockname()[1], cut


def certificate(folder):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives import serialization as pem
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=localhost"), datetime.timedelta(days=1)
    made = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    (folder / "cert.pem").write_bytes(made.public_bytes(pem.Encoding.PEM))
    secret = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    (folder / "key.pem").write_bytes(secret)
    return folder / "cert.pem", folder / "key.pem"
