"""The import-linter contract that says which piece of Synapse may import which."""

import sys
from importlib import import_module
from typing import cast

from grimp import ImportGraph, build_graph
from importlinter import Contract, ContractCheck, fields, output


class Arrows(Contract):
    """`arrows` has a line `piece: pieces it may import` for every piece."""

    arrows = fields.ListField(subfield=fields.StringField())
    only_importers = fields.ListField(subfield=fields.StringField())
    standard_library_only = fields.ListField(subfield=fields.StringField())

    def check(self, graph: ImportGraph, verbose: bool, **kwargs: object) -> ContractCheck:
        arrows, only_importers = _table(self.arrows), _table(self.only_importers)
        graph = _all_pieces()
        problems = set()
        for module in graph.find_descendants("synapse"):
            piece = module.split(".")[1]
            if piece not in arrows:
                problems.add(f"synapse.{piece} has no line among the arrows in pyproject.toml")
                continue
            for imported in graph.find_modules_directly_imported_by(module):
                top, *below = imported.split(".")
                if top == "synapse":
                    allowed = not below or below[0] in (piece, *arrows[piece])
                elif piece in cast("list[str]", self.standard_library_only):
                    allowed = top in sys.stdlib_module_names
                else:
                    allowed = piece in only_importers.get(top, [piece])
                if not allowed:
                    problems.add(f"{module} may not import {imported}")
        return ContractCheck(kept=not problems, metadata={"problems": sorted(problems)})

    def render_broken_contract(self, check: ContractCheck) -> None:
        for problem in check.metadata["problems"]:
            output.print_error(problem)


def _all_pieces() -> ImportGraph:
    """The linter's own graph holds core alone: it looks only where the package's spec points."""
    synapse = import_module("synapse")
    assert synapse.__spec__ is not None
    synapse.__spec__.submodule_search_locations = list(synapse.__path__)
    return build_graph("synapse", include_external_packages=True, cache_dir=None)


def _table(lines: object) -> dict[str, list[str]]:
    pairs = (line.partition(":") for line in cast("list[str]", lines))
    return {name: others.split() for name, _, others in pairs}
