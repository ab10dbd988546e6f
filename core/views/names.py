"""Names for groups of places, and for flows between them. They are made of the public list's names and ids."""

import numpy as np
import pandas as pd

from ..reading.names import NAME
from ..reading.place_list import Places

_AROUND = "Around "


def busiest(groups: np.ndarray, noisy: np.ndarray) -> np.ndarray:
    """The place of each group that has the highest `noisy` count. The groups are numbered without a gap."""
    return pd.Series(noisy).groupby(groups).idxmax().to_numpy(np.int64)


def group_names(places: Places, groups: np.ndarray, noisy: np.ndarray) -> np.ndarray:
    """A group is named after its busiest place that has a name. Names that would repeat also get its id."""
    named = pd.notna(places.names)
    chosen = busiest(groups, np.where(named, noisy, noisy - 2 * np.abs(noisy).max(initial=0) - 1))
    names = pd.Series(places.labels[chosen], dtype=object)
    names = names.where(~names.duplicated(keep=False), names + " (" + places.id_texts[chosen] + ")")
    return names.where(np.bincount(groups) == 1, _AROUND + names).to_numpy(object)


def flow_names(origins: np.ndarray, destinations: np.ndarray) -> dict[str, pd.Series]:
    """The fields that name each flow and its two ends."""
    first, last = (pd.Series(end, dtype=object) for end in (origins, destinations))
    return {
        NAME: first + " → " + last.str.replace(f"^{_AROUND}", _AROUND.lower(), regex=True),
        "origin_name": first,
        "destination_name": last,
    }
