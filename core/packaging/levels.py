"""How high the figures of rows with `start_time` and `end_time` stand at each moment."""

import numpy as np
import pandas as pd

from .tables import milliseconds


def levels(starts: np.ndarray, ends: np.ndarray, rates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The moments at which a row starts or ends, and the sum of the rates from each moment to the next."""
    position, moments = pd.factorize(np.append(starts, ends), sort=True)
    return moments, np.cumsum(np.bincount(position, np.append(rates, -rates)))


def busiest_moment(rows: pd.DataFrame, values: np.ndarray, *, are_sums: bool) -> pd.Timestamp:
    """Each row's value is a sum over its time, or else it stands at each moment of it."""
    starts, ends = milliseconds(rows["start_time"]), milliseconds(rows["end_time"])
    moments, heights = levels(starts, ends, values / np.maximum(ends - starts, 1) if are_sums else values)
    return pd.Timestamp(moments[np.argmax(heights)], unit="ms", tz=rows["start_time"].dt.tz)
