"""`Model`: one model at one provider, which any thread can ask and any other can stop."""

from __future__ import annotations

import asyncio
import contextlib
import queue
import threading
import weakref
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Self, TypeVar

from synapse.agent.limits import Halt
from synapse.agent.messages import Completion, Message, Prompt, Usage
from synapse.agent.providers.errors import ModelError
from synapse.agent.providers.keys import checked_key, find_key, without_keys
from synapse.agent.providers.settings import Provider
from synapse.agent.providers.wire import Wire, http_options
from synapse.core.places import Project, current_project
from synapse.core.policy import PolicyFiles

T = TypeVar("T")
OnText = Callable[[str], None]

_POLL = 0.01
_CUT_PAUSES = (0.3, 1.5)
"""The SDKs retry a request, but not a stream that has begun."""


class Model:
    """Requests run on a loop of its own, where one can be dropped at any point, even while backing off."""

    def __init__(
        self, provider: Provider, name: str, *, key: str | None = None, project: Project | None = None
    ) -> None:
        self.provider, self.name = provider, name
        self.sent_bytes = 0
        """Of every request so far, retries included."""
        self._policy = PolicyFiles(project or current_project())
        self.local = self._admitted()
        if not provider.base_url:
            hint = f"Give one with `synapse models address {provider.name} URL`."
            raise ModelError(f"{provider.title} has no address.", hint=hint, code="unreachable")
        self._key = checked_key(provider, find_key(provider)[0] if key is None else key)
        if provider.needs_key and not self._key and not provider.on_this_machine:
            raise ModelError(f"There is no key for {provider.title}.", hint=provider.key_hint, code="no_key")
        self._wires: list[Wire] = []
        # Not `new_event_loop()`: Houdini's loop policy hands out one that belongs to its main thread.
        self._loop = asyncio.SelectorEventLoop()
        threading.Thread(
            target=_serve, args=(self._loop, self._wires), name="synapse-model", daemon=True
        ).start()
        self._closing = weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop)
        self._closing.atexit = False

    def complete(
        self,
        prompt: str | Sequence[Message],
        *,
        system: str = "",
        max_tokens: int | None = None,
        temperature: float | None = None,
        on_text: OnText | None = None,
        stop: threading.Event | None = None,
        timeout: float = 600.0,
    ) -> Completion:
        """One answer, with no tools. Claude takes no temperature."""
        given = [Message("user", prompt)] if isinstance(prompt, str) else prompt
        messages = [replace(each, text=self.without_keys(each.text)) for each in given]
        asked = Prompt(self.without_keys(system), messages, (), max_tokens, temperature)
        halt = Halt(stop or threading.Event(), timeout)
        try:
            return self.stream(asked, on_text or (lambda _: None), halt)
        except ModelError as error:
            if error.code == "stopped" and halt.reason == "time":
                message = f"{self.provider.title} did not finish in {timeout:g} s."
                raise ModelError(message, hint="Allow it longer.", code="unreachable") from None
            raise

    def stream(self, prompt: Prompt, on_text: OnText, stop: threading.Event) -> Completion:
        """`on_text` runs on the calling thread. Raises `ModelError`, with the code `stopped` on `stop`."""

        async def ask(wire: Wire, emit: OnText) -> Completion:
            pauses, said = list(_CUT_PAUSES), list[str]()

            def say(piece: str) -> None:
                said.append(piece)
                emit(piece)

            while True:
                try:
                    return await wire.stream(self.name, prompt, say)
                except ModelError as error:
                    if error.code != "cut" or not pauses:
                        raise
                if said:
                    emit("\n[That answer broke off. Asking again.]\n")
                    said.clear()
                await asyncio.sleep(pauses.pop(0))

        completion = self._run(ask, on_text, stop)
        if not completion.usage.input_tokens:  # Some servers count nothing, and the limit must still hold.
            return replace(completion, usage=Usage(prompt.tokens, 0, completion.message.tokens))
        return completion

    def listed(self) -> list[str]:
        """The names of the provider's models."""
        return self._run(lambda wire, _: wire.models(), lambda _: None, threading.Event())

    def without_keys(self, text: str) -> str:
        return without_keys(text.encode(errors="replace").decode(), (self._key,))

    def close(self) -> None:
        self._closing()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _admitted(self) -> bool:
        """Whether the model is local. Raises where policy bars it."""
        policy = self._policy.current()
        if why := self.provider.barred(policy, self.name):
            raise ModelError(why, hint="Choose a local model with `synapse models`.", code="barred")
        return self.provider.is_local(policy, self.name)

    def _run(self, work: Callable[[Wire, OnText], Awaitable[T]], on_text: OnText, stop: threading.Event) -> T:
        self._admitted()
        pieces: queue.SimpleQueue[str | None] = queue.SimpleQueue()

        async def guarded() -> T:
            wire = self._wire()
            await asyncio.sleep(0)  # Importing the SDK takes seconds, and a stop meanwhile must send nothing.
            try:
                if stop.is_set():
                    raise _stopped()
                return await work(wire, pieces.put)
            except Exception as error:
                failure = error if isinstance(error, ModelError) else wire.explain(error) or self._odd(error)
            raise ModelError(self.without_keys(failure.message), hint=failure.hint, code=failure.code)

        if not self._closing.alive:
            raise _stopped()
        future = asyncio.run_coroutine_threadsafe(guarded(), self._loop)
        future.add_done_callback(lambda _: pieces.put(None))
        try:
            while not stop.is_set() and self._closing.alive:
                with contextlib.suppress(queue.Empty):
                    if (piece := pieces.get(timeout=_POLL)) is None:
                        if future.cancelled():  # Another thread closed the model.
                            break
                        return future.result()
                    on_text(piece)
            raise _stopped()
        finally:
            future.cancel()

    def _odd(self, error: Exception) -> ModelError:
        return ModelError(
            f"{self.provider.base_url} did not answer as a model server does ({type(error).__name__}).",
            hint="Check the address.",
            code="rejected",
        )

    def _wire(self) -> Wire:
        if not self._wires:
            alive = weakref.ref(self)

            def count(size: int) -> None:
                if model := alive():
                    model.sent_bytes += size

            http = http_options(local=self.local or self.provider.on_this_machine, on_sent=count)
            self._wires.append(_wire_class(self.provider)(self.provider, self._key, http))
        return self._wires[0]


def _wire_class(provider: Provider) -> Callable[..., Wire]:
    try:
        if provider.api == "anthropic":
            from synapse.agent.providers.anthropic_wire import AnthropicWire

            return AnthropicWire
        from synapse.agent.providers.openai_wire import OpenAIWire

        return OpenAIWire
    except ImportError as error:
        raise ModelError(
            f"{provider.title} needs the {provider.api} SDK, which did not load: {error}.",
            hint=f"Install packages/synapse-agent[{provider.api}] from the Synapse repository.",
            code="no_sdk",
        ) from None


def _stopped() -> ModelError:
    return ModelError("Stopped.", code="stopped")


def _serve(loop: asyncio.AbstractEventLoop, wires: list[Wire]) -> None:
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.get_loop().run_forever()
        for wire in wires:
            loop.run_until_complete(wire.close())
