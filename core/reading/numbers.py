"""Numbers, however they were typed. The decimal mark is settled for a column as a whole, never guessed."""

import re

import numpy as np
import pandas as pd

from .faults import refuse_rows
from .ids import text_codes

_MISSING = frozenset({"", "null", "nan", "na", "n/a", "none", "\\n"})
_GROUPING_SPACE = re.compile(r"(?<=\d)[\s'’](?=\d{3}(\D|$))")
_LARGEST_COUNT = 10**9


def _grammar(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+|[1-9]\d?(\{group}\d\d)+\{group}\d{{3}})"
    return re.compile(rf"[+-]?(?=\{point}?\d){whole}(\{point}\d*)?([eE][+-]?\d+)?")


_WITH_POINT, _WITH_COMMA = _grammar(".", ","), _grammar(",", ".")


def _read(text: str, grammar: re.Pattern[str]) -> float:
    if not grammar.fullmatch(text):
        return np.nan
    return float(text.replace(",", "") if grammar is _WITH_POINT else text.replace(".", "").replace(",", "."))


def numbers(column: pd.Series, *, european: bool = False, grouped: bool = True) -> np.ndarray:
    """Finite floats, with NaN where a value is missing.

    `european` is the table's. `grouped=False` says that no value has a thousands mark, as in degrees.
    """
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
    else:
        values = _from_text(column, european, grouped)
    refuse_rows(column, np.isinf(values), "is not a finite number.")
    return values


def _from_text(column: pd.Series, european: bool, grouped: bool) -> np.ndarray:
    codes, distinct = text_codes(column)
    if not grouped:
        distinct = np.array([text.replace(",", ".") for text in distinct], object)
    point = np.asarray(pd.to_numeric(distinct, errors="coerce"), float)
    if (not european or not grouped) and (np.isfinite(point) | (distinct == "")).all():
        return point[codes]

    cleaned = [_GROUPING_SPACE.sub("", text).replace("−", "-") for text in distinct]
    given = np.array([text.lower() not in _MISSING for text in cleaned])
    point, comma = (np.array([_read(text, g) for text in cleaned]) for g in (_WITH_POINT, _WITH_COMMA))
    not_point, not_comma = given & np.isnan(point), given & np.isnan(comma)
    refuse_rows(column, (not_point & not_comma)[codes], "is not a number.")
    if not_point.any():
        refuse_rows(column, not_comma[codes], "has a decimal point, but other rows have decimal commas.")
        return comma[codes]
    if not_comma.any():
        return point[codes]
    # Every value reads both ways. Only the mark that is at home in this file is taken as decimal.
    doubtful = np.array([("." if european else ",") in text for text in cleaned])
    refuse_rows(
        column,
        doubtful[codes],
        "is ambiguous: its mark may be a decimal or a thousands mark. Save the numbers without thousands "
        "marks, or with a decimal point in a comma-separated file.",
    )
    return (comma if european else point)[codes]


def counts(column: pd.Series, *, european: bool = False) -> np.ndarray:
    """Numbers from 0 up, with NaN where a value is missing."""
    values = numbers(column, european=european)
    refuse_rows(column, values < 0, "is negative, which a count cannot be.")
    refuse_rows(column, values > _LARGEST_COUNT, f"is over {_LARGEST_COUNT:,}, the largest count allowed.")
    return values
