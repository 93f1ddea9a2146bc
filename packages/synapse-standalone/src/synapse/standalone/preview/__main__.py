"""The child process. It reads one `Order` as a line of JSON, and answers in lines of JSON."""

from __future__ import annotations

import json
import os
import sys
import threading
from pathlib import Path

import mitsuba as mi
import numpy as np
from PIL import Image
from pxr import Sdf, Usd

from synapse.standalone.preview.assembly import Assembly
from synapse.standalone.preview.order import Order
from synapse.standalone.preview.tracing import LUMINANCE, for_display, trace


def open_stage(order: Order) -> Usd.Stage:
    session = Sdf.Layer.FindOrOpen(order.session_layer) if order.session_layer else None
    stage = Usd.Stage.Open(Sdf.Layer.FindOrOpen(order.stage), session, Usd.Stage.LoadNone)
    stage.MuteAndUnmuteLayers(order.muted_layers, [])
    rules = Usd.StageLoadRules()
    for path, rule in order.load_rules:
        rules.AddRule(path, getattr(Usd.StageLoadRules, rule))
    stage.SetLoadRules(rules)
    return stage


def main() -> None:
    order = Order(**json.loads(sys.stdin.readline()))
    # On Windows, loading a library can wait for ever on a standard input that is being read.
    parent = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    # The libraries print to standard output, so the answers get a descriptor of their own.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)

    def report(fraction: float, message: str) -> None:
        print(json.dumps({"fraction": fraction, "message": message}), file=answers)

    report(0.05, "reading the stage")
    mi.set_variant("scalar_rgb")
    mi.set_log_level(mi.LogLevel.Error)
    stage = open_stage(order)
    assembly = Assembly(stage, order)
    linear, matte = trace(assembly, order.samples, report)
    Image.fromarray(for_display(linear)).save(order.image, compress_level=3)
    Path(order.image).with_suffix(".matte").write_bytes(np.asarray(matte * 255 + 0.5, np.uint8).tobytes())
    # The power leaves out the pixels that the geometry shares with the sky.
    light = float(np.average(linear @ LUMINANCE, weights=matte**8)) if matte.max() > 0.01 else 0.0
    result = {"light": light, "notes": assembly.notes.lines()}
    print(json.dumps(result), file=answers)
    os._exit(0)  # Taking a large scene apart would only keep the host waiting.


def _end_with(parent: int) -> None:
    os.read(parent, 1)
    os._exit(1)


if __name__ == "__main__":
    main()
