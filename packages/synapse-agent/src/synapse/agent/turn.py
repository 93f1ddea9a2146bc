"""One turn: ask the model, run its calls, and go round until it is done or a limit is reached."""

from __future__ import annotations

import secrets
import time
from dataclasses import replace

from synapse.agent import context
from synapse.agent.conversations import Conversation
from synapse.agent.limits import Halt, Limits
from synapse.agent.messages import Completion, Message, Prompt, ToolCall, Usage
from synapse.agent.providers.errors import ModelError
from synapse.agent.providers.model import Model
from synapse.agent.worker import Toolbox, Worker, subject
from synapse.core.errors import SynapseError
from synapse.core.model_setup import TurnReceipt
from synapse.core.receipts import Outcome
from synapse.core.tiers import Request

_FILL = 0.8
"""Of the window. The rest is for the answer, and for the error of our estimate."""
_CUT_SHORT = "Not run: your answer reached its length limit. Send less at a time."


class Abilities:
    """What has been learned of a model from its refusals. It lasts from turn to turn."""

    def __init__(self) -> None:
        self.window: int | None = None
        self.images = True


class _Ended(Exception):
    def __init__(self, how: str, line: str = "") -> None:
        super().__init__(how)
        self.how, self.line = how, line


class Turn:
    def __init__(
        self,
        request: Request,
        model: Model,
        abilities: Abilities,
        toolbox: Toolbox,
        conversation: Conversation,
        limits: Limits,
    ) -> None:
        self.id = f"t{secrets.token_hex(5)}"
        self._halt = Halt(request.stop, limits.seconds)
        self.worker = Worker(toolbox, replace(request, stop=self._halt))
        self._request, self._model, self._abilities = request, model, abilities
        self._tools, self._conversation, self._limits = toolbox.specs, conversation, limits
        self._overhead = Prompt(context.SYSTEM, (), self._tools).tokens
        self._started, self._bytes_before = time.monotonic(), model.sent_bytes
        self._usage, self._last_input, self._rounds = Usage(), 0, 0
        self._said: list[str] = []
        self._paragraph = False
        self._sent: dict[str, None] = {}
        self.ended = "stopped"

    @property
    def text(self) -> str:
        return "".join(self._said)

    @property
    def outcome(self) -> Outcome:
        changed, unmended = bool(self.worker.edits or self.worker.other_changes), self.worker.unmended
        if self.ended == "needs_approval":
            return "needs_approval"
        if self.ended == "done" and not unmended:
            return "applied" if changed else "ok"
        if changed:
            return "partial"
        if self.ended == "done" and unmended:
            return unmended
        return "refused" if self.ended in ("stopped", "declined") else "failed"

    def run(self) -> None:
        try:
            while True:
                self._round()
        except _Ended as end:
            self.ended, line = end.how, end.line
        except SynapseError as error:
            self.ended, line = self._halt.reason if error.code == "stopped" else "error", f"Failed: {error}"
        self.ended = self.ended or "stopped"
        if self.ended in ("rounds", "time", "tokens"):
            line = self._limits.reached(self.ended)
        elif self.ended == "stopped":
            line = "Stopped."
        elif self.ended == "done" and self.worker.unmended:
            line = f"A change that the model tried did not go through ({self.worker.unmended})."
        self._paragraph = True
        self._say(line or ("" if self._said else "The model ended its turn without a reply."))

    def receipt(self) -> TurnReceipt:
        model, usage, worker = self._model, self._usage, self.worker
        size, edits = model.sent_bytes - self._bytes_before, len(worker.edits)
        place = "kept local" if model.local else f"{size / 1000:,.0f} kB sent to {model.provider.host}"
        lasting = ", ".join(dict.fromkeys(worker.other_changes))
        text = (
            f"{model.name}: {edits or 'no'} edit{'s' * (edits != 1)}, {self._rounds} "
            f"round{'s' * (self._rounds != 1)}, {usage.input_tokens:,} tokens in ({usage.cached_tokens:,} cached), "
            f"{usage.output_tokens:,} out; {place}." + f" Revert leaves what {lasting} did." * bool(lasting)
        )
        return TurnReceipt(
            self.id,
            self._conversation.id,
            model.provider.name,
            model.name,
            self.ended,
            self._rounds,
            usage.input_tokens,
            usage.cached_tokens,
            usage.output_tokens,
            round(time.monotonic() - self._started, 3),
            tuple(worker.edits),
            model.provider.base_url,
            model.local,
            size,
            tuple(self._sent) if size else (),
            text,
        )

    def _round(self) -> None:
        if self._rounds >= self._limits.rounds:
            raise _Ended("rounds")
        if self._usage.input_tokens + self._last_input > self._limits.input_tokens:
            raise _Ended("tokens")
        completion = self._ask()
        message, ending = self._cleaned(completion.message), completion.ending
        if ending == "refusal":
            self._conversation.withdraw_turn()
            raise _Ended("declined", f"The model declined this request. {completion.refusal}".strip())
        if ending == "discard":
            self._rounds += 1
            return
        self._conversation.add(message)
        if not message.calls and ending != "paused":
            raise (
                _Ended("length", "The answer reached the model's length limit.")
                if ending == "length"
                else _Ended("done")
            )
        self._rounds += 1
        self._run_calls(message.calls, cut_short=ending == "length")

    def _run_calls(self, calls: tuple[ToolCall, ...], *, cut_short: bool) -> None:
        end = _Ended("tokens") if self._usage.input_tokens >= self._limits.input_tokens else None
        for call in calls:
            end = end or (_Ended(self._halt.reason) if self._halt.is_set() else None)
            if end or cut_short:
                text = f"Not run: the turn ended first ({end.how})." if end else _CUT_SHORT
                self._conversation.add(Message("tool", text, answers=call.id, failed=True))
                continue
            receipt = self.worker.run(call)
            text = context.clipped(self._model.without_keys(receipt.text), self._window() // 5)
            about = (f"result of {subject(call)}",)
            self._conversation.add(
                Message("tool", text, (), call.id, not receipt.succeeded, receipt.images, about)
            )
            if receipt.outcome == "needs_approval":
                end = _Ended("needs_approval", _for_the_artist(receipt.text, receipt.data["proposal"]))
        if end:
            raise end

    def _ask(self) -> Completion:
        """Asks again with less where the model cannot take the images or the length."""
        shrunk = 0
        while True:
            prompt = self._prompt()
            self._paragraph = True
            try:
                completion = self._model.stream(prompt, self._say, self._halt)
                self._usage += completion.usage
                self._last_input = completion.usage.input_tokens
                if completion.ending != "window":
                    return completion
                raise ModelError("The model's context is full.", hint="Start anew.", code="too_long")
            except ModelError as error:
                if error.code == "no_images" and any(each.images for each in prompt.messages):
                    self._abilities.images = False
                    self._say("[This model takes no images, so it cannot see the render.]")
                elif error.code == "too_long" and shrunk < 3:
                    shrunk, self._abilities.window = shrunk + 1, max(int(prompt.tokens * 0.7), 2000)
                else:
                    raise

    def _prompt(self) -> Prompt:
        conversation = self._conversation
        messages = context.without_old_images(conversation.messages, 2 if self._abilities.images else 0)
        messages = context.within(messages, int(self._window() * _FILL) - self._overhead)
        if messages[0] is not conversation.messages[0]:
            conversation.seen.briefing = ""
        conversation.messages = messages
        opening = max(index for index, each in enumerate(messages) if each.role == "user")
        if opening:
            self._sent["earlier turns of this conversation"] = None
        for index, each in enumerate(messages):
            self._sent |= dict.fromkeys(each.about if index >= opening else ())
            self._sent |= dict.fromkeys(f"image {path}" for path in each.images)
        return Prompt(context.SYSTEM, tuple(messages), self._tools)

    def _window(self) -> int:
        usual = self._limits.context_tokens or (32_000 if self._model.local else 100_000)
        return min(usual, self._abilities.window or usual)

    def _cleaned(self, message: Message) -> Message:
        clean = self._model.without_keys
        calls = tuple(replace(call, arguments=clean(call.arguments)) for call in message.calls)
        cleaned = replace(message, text=clean(message.text), calls=calls)
        return message if cleaned == message else replace(cleaned, signed={})

    def _say(self, piece: str) -> None:
        if piece:
            piece = (
                "\n" + piece
                if self._paragraph and self._said and not self._said[-1].endswith("\n")
                else piece
            )
            self._paragraph = False
            self._said.append(piece)
            self._request.on_text(piece)


def _for_the_artist(text: str, proposal: str) -> str:
    """The receipt's last words are meant for a model."""
    change = text.partition("\nAsk them to run")[0]
    return f"{change}\nApprove it in the panel or with `synapse gates approve {proposal}`, then say to go on."
