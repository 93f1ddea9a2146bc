"""One connection to the broker, driven by its owner's thread."""

from __future__ import annotations

import logging
import random
import secrets
import socket
import ssl
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode

from synapse.core.errors import Refusal
from synapse.mesh.settings import BadSetting, Broker, read_text

log = logging.getLogger("synapse.mesh")

PATIENCE = 10.0
_KEEPALIVE = 30
_BATCH = 500
_LONGEST_PAUSE = 15.0


class Unreachable(Refusal):
    code = "broker_unreachable"


class Link:
    """With a `session` name, the broker keeps mail while we are away, and until `acknowledge`."""

    def __init__(self, broker: Broker, *, session: str = "", will: tuple[str, bytes] | None = None) -> None:
        broker.require_safe()
        self.broker = broker
        self.connected = False
        self.connections = 0
        self._subscriptions: dict[str, int] = {}
        self._arrived: list[MQTTMessage] = []
        self._unanswered: set[int] = set()
        self._subscribed = 0
        self._session = session
        self._refusal = ""
        self._retry_at, self._pause = 0.0, 0.1
        # Of two connections with one id the broker drops the older, so only a session has a fixed one.
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            session or f"synapse-{secrets.token_hex(7)}",
            clean_session=not session,
            manual_ack=bool(session),
            reconnect_on_failure=False,
        )
        client.max_inflight_messages = 0  # Without a limit paho need not search its queue at each answer.
        if broker.ca:
            client.tls_set_context(_tls(broker))
        if broker.user:
            password = read_text(broker.password_file).rstrip("\r\n") if broker.password_file else None
            client.username_pw_set(broker.user, password)
        if will:
            client.will_set(*will, qos=1, retain=True)
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_publish = lambda _client, _data, mid, *_: self._unanswered.discard(mid)
        client.on_message = lambda _client, _data, message: self._arrived.append(message)

    def connect(self) -> None:
        broker, self._refusal, self.connected = self.broker, "", False
        if self._session:  # The broker sends these again, and their numbers belong to the old connection.
            self._arrived.clear()
        if broker.exposed:
            log.warning("The connection to %s is not encrypted (SYN_ALLOW_PLAINTEXT).", broker.host)
        try:
            self._client.connect(broker.host, broker.port, _KEEPALIVE)
        except ssl.SSLError as error:
            hint = "Check SYN_BROKER_TLS_CA, the port, and that the certificate names that host."
            raise Unreachable(f"TLS with {broker} failed: {error}.", hint=hint) from None
        except (OSError, UnicodeError) as error:
            hint = "Check SYN_BROKER, and that the broker is running."
            raise Unreachable(f"Cannot reach the broker {broker}: {error}.", hint=hint) from None
        if isinstance(connection := self._client.socket(), socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._until(lambda: self.connected)
        if self._refusal:
            hint = "Check SYN_BROKER_USER and SYN_BROKER_PASSFILE."
            raise Unreachable(f"The broker {broker} said: {self._refusal}.", hint=hint, code="broker_login")
        if not self.connected:
            hint = "If it expects TLS, set SYN_BROKER_TLS_CA."
            raise Unreachable(f"{broker} did not answer as an MQTT broker.", hint=hint)
        self.connections += 1
        self._pause = 0.1
        wanted, self._subscriptions = self._subscriptions, {}
        self.subscribe(wanted)

    def ensure_connected(self) -> None:
        if not (self.connected and self._turn(0)):
            self.connect()

    def subscribe(self, topics: Mapping[str, int]) -> None:
        """Topics, each with its QoS. They are renewed on every connection."""
        self._subscriptions |= topics
        if topics and self.connected:
            mid = self._client.subscribe(list(topics.items()))[1]
            self._until(lambda: self._subscribed == mid)

    def unsubscribe(self, topic: str) -> None:
        self._subscriptions.pop(topic, None)
        self._client.unsubscribe(topic)

    def publish(self, topic: str, payload: bytes, *, retain: bool = False) -> None:
        """At least once: paho sends it again on the next connection, until the broker answers."""
        self._unanswered.add(self._client.publish(topic, payload, 1, retain).mid)

    def flush(self, patience: float = PATIENCE) -> bool:
        """Whether the broker has taken all that was published."""
        deadline = time.monotonic() + patience
        while self._unanswered and time.monotonic() < deadline:
            self._advance(0.1)
        return not self._unanswered

    def receive(self, timeout: float) -> list[MQTTMessage]:
        """What has arrived, waiting up to `timeout` for the first. Reconnects as needed."""
        count = len(self._arrived)
        self._advance(0 if count else timeout)
        while count < (count := len(self._arrived)) < _BATCH and self._turn(0):
            pass
        arrived, self._arrived = self._arrived, []
        return arrived

    def acknowledge(self, messages: Iterable[MQTTMessage]) -> None:
        for message in messages if self.connected else ():
            self._client.ack(message.mid, message.qos)

    def close(self) -> None:
        self._client.disconnect()
        self._turn(0)
        self.connected = False

    def _until(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not done() and time.monotonic() < deadline and self._turn(0.1):
            pass

    def _advance(self, timeout: float) -> None:
        if self.connected:
            if not self._turn(timeout):
                log.warning("Lost the broker %s; reconnecting.", self.broker)
        elif (wait := self._retry_at - time.monotonic()) > 0:
            time.sleep(min(wait, timeout))
        else:
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)
            try:
                self.connect()
            except Unreachable as problem:
                if self._pause == _LONGEST_PAUSE:  # A short outage is not worth a line.
                    log.warning("%s", problem)
            self._retry_at = time.monotonic() + self._pause * random.uniform(0.5, 1)

    def _turn(self, timeout: float) -> bool:
        if (
            sys.platform == "linux"
            and timeout
            and isinstance(connection := self._client.socket(), socket.socket)
        ):
            # By default Mosquitto holds a packet back until the last is acknowledged, which we would delay 40 ms.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        if self._client.loop(timeout) != MQTTErrorCode.MQTT_ERR_SUCCESS or not self._client.socket():
            self.connected = False
            return False
        return True

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        self.connected, self._refusal = not reason.is_failure, str(reason) if reason.is_failure else ""

    def _on_subscribe(self, _client: Client, _data: Any, mid: int, reasons: Any, _properties: Any) -> None:
        self._subscribed = mid
        if any(reason.is_failure for reason in reasons):
            log.warning("The broker %s refused a subscription. Check its access list.", self.broker)


def _tls(broker: Broker) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=broker.ca)
    except OSError as error:
        raise BadSetting(
            f"Cannot use {broker.ca} as a CA file: {error}.", hint="Give a PEM certificate."
        ) from None
