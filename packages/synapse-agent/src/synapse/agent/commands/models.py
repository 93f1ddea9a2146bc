"""`synapse models`."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

from synapse.core.cli import NOT_OK, OK, Run

if TYPE_CHECKING:
    from synapse.agent.models import Models


def models(parser: argparse.ArgumentParser) -> Run:
    """Connect a model: Claude, Ollama, Gemini, NVIDIA or any compatible server."""
    parser.set_defaults(act=_status)
    actions = parser.add_subparsers(metavar="ACTION")

    def action(name: str, act: object, help: str) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=help)
        added.set_defaults(act=act)
        return added

    action("list", _list, "ask a provider which models it has").add_argument("provider")
    action("use", _use, "choose the model").add_argument("name", metavar="PROVIDER/MODEL")
    action("check", _check, "try a connection").add_argument("name", metavar="PROVIDER[/MODEL]", nargs="?")
    key = action("key", _key, "keep a key in the system keyring; it is asked for, or read from a pipe")
    key.add_argument("provider")
    key.add_argument("--remove", action="store_true")
    address = action("address", _address, "move a provider, or add a compatible one; no URL resets it")
    address.add_argument("provider")
    address.add_argument("url", nargs="?", default="")

    def run(options: argparse.Namespace) -> int:
        from synapse.agent.models import Models

        return int(options.act(Models(), options))

    return run


def _status(models: Models, _: argparse.Namespace) -> int:
    for each in models.providers():
        key = f"key in the {each.key_source}" if each.key_source else "no key" * each.needs_key
        notes = ("local" * each.local, key, "barred by policy" * bool(each.barred))
        print(
            f"{each.name:<10} {each.base_url or '(no address)':<57} {', '.join(filter(None, notes))}".rstrip()
        )
    choice = models.chosen()
    print(
        f"Using {choice.provider}/{choice.model}."
        if choice
        else "No model is chosen: synapse models use PROVIDER/MODEL"
    )
    return OK


def _list(models: Models, options: argparse.Namespace) -> int:
    from synapse.core.proposals import visible

    found = models.check(options.provider)
    if not found.ok:
        print(visible(found.text), file=sys.stderr)
    for name in found.models:
        print(visible(f"{options.provider}/{name}"))
    return OK if found.ok else NOT_OK


def _use(models: Models, options: argparse.Namespace) -> int:
    from synapse.agent.providers.settings import parse_choice

    choice = parse_choice(options.name)
    models.choose(choice.provider, choice.model)
    print(f"Chose {choice.provider}/{choice.model}. Try it with `synapse models check`.")
    if models.chosen() != choice:
        print("SYNAPSE_MODEL names another, and wins while it is set.")
    return OK


def _check(models: Models, options: argparse.Namespace) -> int:
    from synapse.agent.tier import NO_MODEL
    from synapse.core.proposals import visible

    if options.name:
        provider, _, model = options.name.partition("/")
    elif choice := models.chosen():
        provider, model = choice.provider, choice.model
    else:
        print(NO_MODEL)
        return NOT_OK
    found = models.check(provider, model or None)
    print(visible(found.text))
    return OK if found.ok else NOT_OK


def _key(models: Models, options: argparse.Namespace) -> int:
    from getpass import getpass

    from synapse.core.errors import SynapseError

    key = ""
    if not options.remove:
        key = (
            getpass("Key (not shown): ")
            if sys.stdin.isatty()
            else sys.stdin.buffer.read().decode("utf-8-sig", "replace")
        )
        if not key.strip():
            raise SynapseError("No key was given.", hint="To take one out, add --remove.")
    models.store_key(options.provider, key)
    print("Kept in the system keyring." if key else "No key is kept for it now.")
    return OK


def _address(models: Models, options: argparse.Namespace) -> int:
    models.set_address(options.provider, options.url)
    return _status(models, options)
