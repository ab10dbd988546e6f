"""Turns the attributes that a class lists in `SAVED` into plain arrays, and back."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from fractions import Fraction
from typing import Any

import numpy as np


def save(value: Any, name: str) -> dict[str, np.ndarray]:
    """Copies of everything under `value`, keyed by dotted paths that start with `name`."""
    parts = _parts(value)
    if parts is None:
        return {name: np.array(str(value) if isinstance(value, Fraction) else value)}
    return {key: array for part, child in parts for key, array in save(child, f"{name}.{part}").items()}


def load(blank: Any, name: str, state: Mapping[str, np.ndarray]) -> Any:
    """What `save` stored under `name`. `blank` gives the types, and is filled in place if it has `SAVED`."""
    parts = _parts(blank)
    if parts is None:
        return np.array(state[name]) if isinstance(blank, np.ndarray) else type(blank)(state[name].item())
    loaded = {part: load(child, f"{name}.{part}", state) for part, child in parts}
    if isinstance(blank, list):
        return list(loaded.values())
    if is_dataclass(blank):
        return type(blank)(**loaded)  # type: ignore[misc]
    vars(blank).update(loaded)
    return blank


def _parts(value: Any) -> list[tuple[str, Any]] | None:
    if isinstance(value, list):
        return [(str(index), item) for index, item in enumerate(value)]
    if is_dataclass(value):
        return [(field.name, getattr(value, field.name)) for field in fields(value)]
    if hasattr(value, "SAVED"):
        return [(part, getattr(value, part)) for part in value.SAVED]
    return None
