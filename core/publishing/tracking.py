"""Refuses a field that would be published as it is, and plainly gives a count away.

This catches slips such as a symbol size, a rank or a class. It cannot prove that a field is harmless.
"""

import math

import numpy as np
import pandas as pd

from ..errors import InputError
from ..reading.ids import is_numeric, text_codes

_CHANCE = 1e-6  # of refusing an unrelated field
_MOST_ROWS = 5_000


def refuse_tracking(column: pd.Series, role: str, counts: dict[str, np.ndarray], *, strict: bool = True) -> None:
    """Without `strict`, a field may resemble a count, as last year's figures do, but not mirror it."""
    sample = slice(None, None, len(column) // _MOST_ROWS + 1)
    values = _as_numbers(column.iloc[sample])
    classes = text_codes(column.iloc[sample])[0]
    for name, count in counts.items():
        if (
            name == column.name
            or _is_multiple(values, count[sample])
            or _ranks_agree(values, count[sample], 0.95 if strict else 0.9995)
            or _classes_follow(classes, count[sample])
        ):
            raise InputError(
                f"The {role} {column.name!r} tracks the count field {name!r}, so it would give the true "
                "counts away. Leave it out, or pick a field that was not made from these counts."
            )


def _as_numbers(column: pd.Series) -> np.ndarray:
    """The value, or the last number in a text such as "Main St (123 riders)"."""
    if is_numeric(column):
        return column.to_numpy(float, na_value=np.nan)
    codes, distinct = text_codes(column)
    found = pd.Series(distinct).str.extract(r"(-?\d+(?:[.,]\d+)?)\D*$", expand=False)
    return pd.to_numeric(found.str.replace(",", "."), errors="coerce").to_numpy(float, na_value=np.nan)[codes]


def _is_multiple(values: np.ndarray, count: np.ndarray) -> bool:
    both = (count > 0) & (np.abs(values) > 0)
    if not both.any():
        return False
    ratios = values[both] / count[both]
    same = np.isclose(ratios, np.sort(ratios)[len(ratios) // 2], rtol=1e-6, atol=0)
    return bool(same.mean() > 0.5 and len(np.unique(count[both][same])) >= 3)


def _ranks_agree(values: np.ndarray, count: np.ndarray, bar: float) -> bool:
    known = np.isfinite(values)
    ranks = pd.DataFrame({"values": values[known], "count": count[known]}).rank()
    if len(ranks) < 10 or ranks.nunique().min() < 3:
        return False
    agreement = abs(ranks["values"].corr(ranks["count"]))
    # Fisher's z: six standard errors are well beyond chance.
    return bool(agreement >= max(bar, math.tanh(6 / math.sqrt(len(ranks) - 3))))


def _classes_follow(classes: np.ndarray, count: np.ndarray) -> bool:
    """Whether the field sorts stops into bands of the count, such as "busy" and "quiet"."""
    bands = pd.Series(count).groupby(classes).agg(["min", "max", "size"]).sort_values("min")
    if len(bands) < 2 or (bands["max"].to_numpy()[:-1] >= bands["min"].to_numpy()[1:]).any():
        return False
    # The share of all shuffles of the rows that would also come out in bands.
    log_chance = math.lgamma(len(bands) + 1) - math.lgamma(len(count) + 1)
    return log_chance + sum(math.lgamma(size + 1) for size in bands["size"]) < math.log(_CHANCE)
