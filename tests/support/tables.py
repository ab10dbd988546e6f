"""Small inputs."""

import numpy as np
import pandas as pd

from transit_privacy.core import as_table

EXACT = 10**6  # an ε at which there is no noise to speak of


def csv_table(folder, text, name="table.csv"):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return as_table(path)


def column(*values, name="value", dtype=object):
    """A column as a table yields it: named, and numbered from row 1."""
    return pd.Series(values, range(1, len(values) + 1), dtype, name)


def stops_with(**counts):
    """Stops in Lyon with these count fields, and ids that say nothing about them."""
    size = len(next(iter(counts.values())))
    rng = np.random.default_rng(size)
    position = {"lon": 4.8 + rng.random(size) / 10, "lat": 45.7 + rng.random(size) / 10}
    return pd.DataFrame({"stop_id": [f"{n:06}" for n in rng.permutation(size)], **position, **counts})
