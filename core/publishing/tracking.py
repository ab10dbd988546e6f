"""Refuses a list of places, or a field of one, that plainly follows the true counts. Both are published without noise.

This catches slips, such as a list of just the used stops, a symbol size or a rank. It cannot prove that a list or a
field is harmless. `reading/stand_in.py` refuses a copy of the records before they are read.
"""

import math
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy.special import gammaln, softmax

from ..errors import InputError
from ..reading.ids import is_numeric, text_codes
from ..reading.names import NAME
from ..reading.place_list import Places

_CHANCE = 1e-6  # of refusing an unrelated field
_LIST_CHANCE = 1e-3  # of refusing a complete list whose places are all equally quiet; for any other it is smaller
_FEW = 0.1  # of the places that were used once
FEWEST_TO_REFUSE = 10  # places that were used once; fewer are never that unlikely
_MOST_ROWS = 5_000


def refuse_made_from_records(
    places: Places, parameter: str, counts: Mapping[str, np.ndarray], *, ids_in_records: bool = False
) -> None:
    """The check of a public list against the true `counts` of its places, which go by their names in messages.

    With `ids_in_records`, the records name their places by these ids, so the ids are older than the counts.
    """
    refuse_used_places_only(places.noun, parameter, counts.values())
    for name in places.kept_fields:
        refuse_tracking(places.layer.table[name], "kept field", counts)
    if places.id_field and not places.numbered and not ids_in_records:
        # Zones are often numbered from the centre outwards, so their ids may resemble a count.
        refuse_tracking(places.ids, "id field", counts, strict=places.noun != "zone")


def refuse_used_places_only(noun: str, parameter: str, counts: Iterable[np.ndarray], remedy: str = "") -> None:
    """Where many places were used once and few twice, a complete list also has places that were never used.

    Each of `counts` has the records or the people of every place. Only the values 0, 1 and 2 matter.
    """
    for count in counts:
        never, once, twice = _rarely_used(count)
        if may_list_used_only(never, once) and _chance_of_so_few_unused(never, once, twice) < _LIST_CHANCE:
            raise InputError(
                f"{parameter} seems to list only the {noun}s that somebody used: {once:,} of them rest on a single "
                f"record or person, and {never:,} on none. Places are published as they are, so each of those would "
                f"show where one person was. Use a list from a public source, with the {noun}s that nobody used."
                f" {remedy}".rstrip()
            )


def may_list_used_only(never: int, once: int) -> bool:
    """If not, neither may a list with more places that were never used, or fewer that were used once."""
    return once >= FEWEST_TO_REFUSE and never <= _FEW * once


def refuse_positions_of_records(noun: str, parameter: str, rows_on: np.ndarray) -> None:
    """`rows_on` counts the records that lie exactly on each place. Where many true places have one, many have two.

    Unused places are no excuse here, since they may be the other ends of the trips.
    """
    never, once, twice = _rarely_used(rows_on)
    if np.count_nonzero(rows_on > 1) <= _FEW * once and _chance_of_so_few_unused(never, once, twice) < _LIST_CHANCE:
        raise InputError(
            f"{parameter} seems to be made from the records: {once:,} {noun}s lie exactly where a single record does. "
            "Places are published as they are, so each of those would show where one person was. Use a list from a "
            "public source."
        )


def _rarely_used(count: np.ndarray) -> list[int]:
    """How many places were used never, once and twice."""
    return [int(np.count_nonzero(np.rint(count) == times)) for times in range(3)]


def _chance_of_so_few_unused(never: int, once: int, twice: int) -> float:
    """If all places had Poisson counts of one mean, given the number of these places and the sum of their counts.

    Two places with one each can trade for one with none and one with two. A place with k has the weight 1/k!, and
    the mean cancels. Unequal means only add unused places.
    """
    trades = np.arange(-min(never, twice), once // 2 + 1)
    sizes = np.array([never + trades, once - 2 * trades, twice + trades])
    return float(softmax(-gammaln(sizes + 1).sum(axis=0) - sizes[2] * math.log(2))[trades <= 0].sum())


def refuse_tracking(column: pd.Series, role: str, counts: Mapping[str, np.ndarray], *, strict: bool = True) -> None:
    """Without `strict`, a field may resemble a count, as last year's figures do, but not mirror it."""
    sample = slice(None, None, len(column) // _MOST_ROWS + 1)
    values = _as_numbers(column.iloc[sample])
    classes = text_codes(column.iloc[sample])[0]
    bar = 0.95 if strict else 0.9995
    for name, count in counts.items():
        used = count[sample] > 0  # on a road network most counts are 0, and a rank may put those in any order
        if (
            name == column.name
            or _is_multiple(values, count[sample])
            or _ranks_agree(values, count[sample], bar)
            or _ranks_agree(values[used], count[sample][used], bar)
            or _classes_follow(classes, count[sample])
        ):
            raise InputError(
                f"The {role} {column.name!r} tracks the count field {name!r}, so it would give the true "
                "counts away. Leave it out, or pick a field that was not made from these counts."
                + " To publish no names, switch off NAMES."
                * (column.name == NAME)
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
    # Ties in the count lower the agreement that even a rank made from it can reach.
    highest = ranks["count"].std() / ranks["count"].rank(method="first").std()
    # Fisher's z: six standard errors are well beyond chance.
    return bool(agreement >= max(bar * highest, math.tanh(6 / math.sqrt(len(ranks) - 3))))


def _classes_follow(classes: np.ndarray, count: np.ndarray) -> bool:
    """Whether the field sorts stops into bands of the count, such as "busy" and "quiet"."""
    bands = pd.Series(count).groupby(classes).agg(["min", "max", "size"]).sort_values("min")
    if len(bands) < 2 or (bands["max"].to_numpy()[:-1] >= bands["min"].to_numpy()[1:]).any():
        return False
    # The share of all shuffles of the rows that would also come out in bands.
    log_chance = math.lgamma(len(bands) + 1) - math.lgamma(len(count) + 1)
    return log_chance + sum(math.lgamma(size + 1) for size in bands["size"]) < math.log(_CHANCE)
