"""The fields of a summary: sums with their margins and, given an earlier release, the change."""

from typing import Any

import numpy as np
import pandas as pd

from ..estimate.shrinkage import MARGIN_PER_SD
from ..publishing.listing import result_field
from ..publishing.schema import Measure
from .estimates import Sums

RISE, FALL, UNCLEAR = "rise", "fall", "no clear change"
BY_CHANCE = 0.05  # the most rows that noise alone marks, as a share


def columns(measure: Measure, later: Sums, earlier: Sums | None, *, basis: bool = False) -> dict[str, Any]:
    """The two releases have independent noise, so their variances add up in a change.

    With `basis`, a field says which sums are only modelled.
    """
    now, margins = _rounded(later.values, measure), _margins(later.variances, later.values, measure)
    found: dict[str, Any] = {"margin95": margins}
    if basis:
        found["basis"] = np.where(np.isnan(now), np.array(None), np.where(np.isnan(margins), "modelled", "measured"))
    if earlier:
        before = _rounded(earlier.values, measure)
        earlier_margins = _margins(earlier.variances, earlier.values, measure)
        change = np.round(now - before, measure.decimals)
        margins = _margins(later.changing + earlier.changing, change, measure)
        found |= {
            "earlier": _typed(before, measure),
            "earlier_margin95": earlier_margins,
            "change": _typed(change, measure),
            "change_margin95": margins,
            # A percentage of a figure that may be zero would be noise.
            "change_percent": np.round(100 * change / np.where(before > earlier_margins, before, np.nan), 1),
            "verdict": np.select([change > margins, change < -margins], [RISE, FALL], UNCLEAR).astype(object),
        }
    return {measure.column: _typed(now, measure), **{result_field(measure.prefix, key): found[key] for key in found}}


def _rounded(values: np.ndarray, measure: Measure) -> np.ndarray:
    return np.round(np.maximum(values.ravel(), 0), measure.decimals)


def _typed(values: np.ndarray, measure: Measure) -> Any:
    if measure.decimals:
        return values
    return pd.array(values, "Int64") if np.isnan(values).any() else values.astype(np.int64)


def _margins(variances: np.ndarray, values: np.ndarray, measure: Measure) -> np.ndarray:
    steps = 10 ** max(measure.decimals, 1)
    margins = np.ceil(np.round(steps * MARGIN_PER_SD * np.sqrt(variances.ravel()), 6)) / steps
    return np.where(np.isnan(values.ravel()), np.nan, margins)
