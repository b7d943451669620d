"""A job file with its variables filled, its paths made absolute, and what it extends merged in."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from dq_spark.config.document import Block, Items, Place, Unquoted, entries, place_of, read_document
from dq_spark.errors import did_you_mean
from dq_spark.sql.variables import DATE_VARIABLES, fill, variables_in

SQL_KEYS = ("sql", "formula", "value_of", "where", "query")
"""Variables in SQL are filled later, as values."""
MAX_EXTENDS = 20

_READ_AT_RUN = ("source", "tables", "connection", "alerts", "openlineage")
_KINDS = ("table", "path", "query")


@dataclass(frozen=True, eq=False)
class Layer:
    """A job's own file, or one that it extends."""

    block: Block
    file: Path | None
    ancestors: frozenset[Path | None]
    """The files that it extends, directly or through others."""


def with_parents(
    block: Block, given: Mapping[str, str], read: Callable[[Path], Any] = read_document
) -> tuple[Block, list[Layer]]:
    """The merged settings, and the layers that they came from. Each comes once, after all that it extends."""
    layers: dict[Path | None, Layer] = {}

    def add(block: Block, file: Path | None, chain: tuple[Path, ...]) -> None:
        ancestors: set[Path | None] = set()
        for name, place in entries(block.get("extends"), place_of(block, "extends", block.place)):
            if not isinstance(name, str):
                raise place.error("extends takes a file, or a list of files")
            path = (place.folder / fill(name, {**own_variables(block), **given})).resolve()
            if path in chain or len(chain) + len(layers) >= MAX_EXTENDS:
                raise place.error(f"extends goes round in a circle, or through more than {MAX_EXTENDS} files")
            if path not in layers:
                add(_shared_settings(path, name, place, read), path, (*chain, path))
            ancestors |= {path, *layers[path].ancestors}
        layers[file] = Layer(block, file, frozenset(ancestors))

    add(block, None, ())
    return reduce(_merged, (layer.block for layer in layers.values())), list(layers.values())


def _shared_settings(path: Path, name: str, place: Place, read: Callable[[Path], Any]) -> Block:
    if not path.is_file():
        raise place.error(f'extends names "{name}", and there is no such file')
    if not isinstance(base := read(path), Block):
        raise Place(path).error("shared settings must be a mapping of keys, as in a job file")
    return base


def own_variables(block: Block) -> dict[str, str]:
    given = block.get("vars")
    return {name: str(value) for name, value in given.items() if value is not None} if isinstance(given, dict) else {}


def _merged(base: Block, own: Block) -> Block:
    merged = _overlaid(base, own)
    for key in base.keys() & own.keys():
        if key == "rules_from":
            merged[key] = Items(own.places[key])
            for block in (base, own):
                for entry, place in entries(block[key], block.places[key]):
                    merged[key].put(entry, place)
        elif key in ("vars", "tables", "source", "time_slice", "samples") and all(
            isinstance(block[key], Block) for block in (base, own)
        ):
            merged[key] = _overlaid(base[key], own[key])
            if key == "source" and any(kind in own[key] for kind in _KINDS):
                for kind in set(_KINDS) - own[key].keys():
                    merged[key].pop(kind, None)
        elif key in ("mask", "unmask"):  # a job cannot unmask by accident what the shared settings hide
            merged[key] = [name for block in (base, own) for name, _ in entries(block[key], own.place)]
    return merged


def _overlaid(base: Block, own: Block) -> Block:
    merged = Block(own.place)
    for block in (base, own):
        for key, value in block.items():
            merged.put(key, value, block.places[key])
    return merged


def with_variables(value: Any, values: Mapping[str, str], place: Place, key: str = "", at_run: bool = False) -> Any:
    """A copy with the variables filled. Those of the run date and the environment wait for the run."""
    at_run = at_run or key in _READ_AT_RUN
    if isinstance(value, Block):
        block = Block(value.place)
        for name, inner in value.items():
            at = place_of(value, name, place)
            block.put(name, inner if name == "vars" else with_variables(inner, values, at, name, at_run), at)
        return block
    if isinstance(value, list):
        items = Items(place)
        for inner, at in entries(value, place):
            items.put(with_variables(inner, values, at, key, at_run), at)
        return items
    if not isinstance(value, str) or "${" not in value or key == "password":
        return _filled(value, values) if isinstance(value, str) else value
    for name in sorted(variables_in(value) - values.keys()):
        if ":" in name and not at_run and key != "description":
            places = "source, tables, connections, alerts and openlineage"
            raise place.error(f"${{{name}}} works only in {places}. Pass it with --var")
        if ":" not in name and name not in DATE_VARIABLES:
            hint = did_you_mean(name, [*values, *DATE_VARIABLES], "Known variables are")
            raise place.error(f"the variable ${{{name}}} has no value. {hint} Set it under vars, or with --var")
    return value if key in SQL_KEYS else _filled(value, values)


def _filled(text: str, values: Mapping[str, str]) -> str:
    return Unquoted(fill(text, values)) if isinstance(text, Unquoted) else fill(text, values)


def anchored(path: str, place: Place) -> str:
    """A local path, made relative to the file that it is written in. A URL stays as it is."""
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]+:/|\$\{(env|secret):", path):
        return path
    return os.path.normpath(place.folder / Path(path).expanduser())


def anchor_path(block: Any) -> None:
    """Anchor the `path` of a source, or of a place to write to, if it has one."""
    if isinstance(block, Block) and isinstance(block.get("path"), str) and block["path"]:
        block["path"] = anchored(block["path"], block.places["path"])
