"""Reads the one-way field of a road layer, as OpenStreetMap, Geofabrik and most national layers write it."""

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading.cells import Cells
from ..reading.ids import texts

_WORDS = {
    1: ("yes", "y", "true", "1", "f", "ft", "forward"),
    -1: ("-1", "reverse", "t", "tf", "backward"),
    0: ("", "no", "n", "false", "0", "b", "both", "reversible", "alternating"),
}


def one_way_of(roads: Cells, field: str | None) -> np.ndarray | None:
    """For each segment: 1 if it may only be driven as it is drawn, −1 for the reverse, and otherwise 0."""
    if not field:
        return None
    words = pd.Series(texts(roads.layer.table[field])).fillna("").str.strip().str.lower()
    rules = words.map({word: rule for rule, listed in _WORDS.items() for word in listed})
    if rules.isna().any():
        raise InputError(
            f"ONE_WAY_FIELD has the value {words[rules.isna()].iloc[0]!r}. Use yes, 1 or F for a road that is one-way "
            "as it is drawn, -1 or T for the reverse, and no, 0, B or nothing for both ways."
        )
    if set(words) == {"t", "f"}:
        raise InputError(
            "ONE_WAY_FIELD has only T and F, which may mean true and false, or to and from. Write yes and no, or 1 "
            "and -1, in their place."
        )
    return np.asarray(rules.to_numpy(np.int64) * ~roads.drawn_both_ways)
