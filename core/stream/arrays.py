"""Nested dictionaries of numbers, text and arrays, as the flat named arrays of a `.npz` file."""

from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from typing import Any, ClassVar

import numpy as np

Saved = dict[str, Any]


class Cached:
    """Carries the attributes named in `CACHED` from one batch of a live feed to the next."""

    CACHED: ClassVar[str] = ""

    def cache(self) -> Saved:
        saved = {name: getattr(self, name) for name in self.CACHED.split()}
        for name, value in saved.items():
            if isinstance(value, Cached):
                saved[name] = value.cache()
            elif is_dataclass(value):
                saved[name] = vars(value)
        return saved

    def resume(self, cache: Saved) -> None:
        for name, saved in cache.items():
            value = getattr(self, name)
            if isinstance(value, Cached):
                value.resume(saved)
            else:
                setattr(self, name, replace(value, **saved) if isinstance(saved, dict) else saved)


def flattened(saved: Saved, prefix: str = "") -> dict[str, np.ndarray]:
    """Copies of the values, each under its keys with "/" between them. None is left out."""
    arrays: dict[str, np.ndarray] = {}
    for key, value in saved.items():
        if isinstance(value, dict):
            arrays |= flattened(value, f"{prefix}{key}/")
        elif value is not None:
            arrays[prefix + key] = np.array(value)
    return arrays


def nested(arrays: Mapping[str, np.ndarray]) -> Saved:
    """The reverse of `flattened`."""
    saved: Saved = {}
    for name, array in arrays.items():
        *path, key = name.split("/")
        parent = saved
        for part in path:
            parent = parent.setdefault(part, {})
        parent[key] = array.copy() if array.ndim else array.item()
    return saved
