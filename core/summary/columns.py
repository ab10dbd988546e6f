"""The fields of a summary: sums with their margins and, given earlier releases, the change or the trend."""

from typing import Any

import numpy as np
import pandas as pd

from ..estimate.shrinkage import MARGIN_PER_SD
from ..publishing.listing import result_field
from ..publishing.schema import Measure
from .change import Change, verdicts
from .estimates import Sums


def columns(
    measure: Measure, later: Sums, change: Change | None = None, *, basis: bool = False, together: int = 0
) -> dict[str, Any]:
    """The first `together` rows make one map, whose marks are judged together.

    With `basis`, a field says which sums are only modelled.
    """
    now, margins = _rounded(later.values, measure), _margins(later.variances, later.values, measure)
    found: dict[str, Any] = {"margin95": margins}
    if basis:
        found["basis"] = np.where(np.isnan(now), np.array(None), np.where(np.isnan(margins), "modelled", "measured"))
    if change:
        start, name = ("trend_start", "trend") if change.is_trend else ("earlier", "change")
        before = _rounded(change.start.values, measure)
        start_margins = _margins(change.start.variances, change.start.values, measure)
        amounts = np.round(change.values.ravel() if change.is_trend else now - before, measure.decimals)
        margins = _margins(change.variances, amounts, measure)
        found |= {
            start: _typed(before, measure),
            f"{start}_margin95": start_margins,
            name: _typed(amounts, measure),
            f"{name}_margin95": margins,
            # A percentage of a figure that may be zero would be noise.
            f"{name}_percent": np.round(100 * amounts / np.where(before > start_margins, before, np.nan), 1),
            "verdict": verdicts(amounts, margins, together, is_raw=measure.model is None),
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
