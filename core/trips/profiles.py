"""How the trips of each place are split between the slots. It is measured by district."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ..estimate.correction import Correction, blocks_along
from ..estimate.districts import districts, with_elsewhere
from ..estimate.estimate import Resolution
from ..estimate.shrinkage import shrink
from ..estimate.updating import NEGLIGIBLE_SCALE, TINY, fit_margins, summed, update_in_steps, whole_if_certain
from ..privacy.lookups import Lookup
from ..privacy.measurement import Measurement
from ..privacy.riders import Riders
from ..progress import Progress
from . import tuning
from .crowds import IN_CROWDED_SLOT
from .lone import shared_table
from .request import SIDES, Request


@dataclass(frozen=True)
class Profile:
    """A measured table [district, column]. `district` is by row of the places, and `column` is by slot."""

    table: Measurement
    district: np.ndarray
    column: np.ndarray
    by_group: bool

    @property
    def noisy(self) -> np.ndarray:
        return self.table.values.reshape(int(self.district.max()) + 1, -1)


@dataclass(frozen=True)
class Split:
    """Trips [row, slot], and what is known of their errors.

    `surprise` is the most trips by which a measured cell of several places far exceeds the usual. They may all be at
    one of those places, as with the workers of one shift.
    """

    trips: np.ndarray
    resolutions: list[Resolution]
    surprise: float = 0.0


def supported_districts(kept: float, scale: float, columns: int) -> float:
    return kept / (scale * tuning.CELL_SCALES * columns)


def measure_profiles(
    riders: Riders,
    request: Request,
    side: str,
    kept: np.ndarray,
    margin: np.ndarray,
    epsilon: Fraction,
    progress: Progress,
) -> list[Profile]:
    """A table by group, a table by slot, or one of each. `kept` is by row, and may be too low by `margin`."""
    slots, profiles = request.slots, []
    both = slots.groups > 1 and slots.per_group > 1
    for by_group in [True] * (slots.groups > 1) + [False] * (slots.per_group > 1):
        part = epsilon * ((tuning.GROUPS_SHARE if by_group else 1 - tuning.GROUPS_SHARE) if both else 1)
        scale = float(riders.bounds.cap / part)
        column = slots.group if by_group else np.arange(len(slots), dtype=np.int64)
        columns = int(column.max()) + 1
        used = min(slots.groups, tuning.MOST_GROUPS_AT_A_PLACE) * (1 if by_group else slots.per_group)
        hubs = (kept + margin)[:-1] >= scale * max(tuning.HUB_CELL_SCALES * used, tuning.LEAST_HUB_SCALES)
        hubs |= scale <= NEGLIGIBLE_SCALE
        count = int(min(supported_districts(kept.sum(), scale, used), len(hubs)))
        district = districts(request.xy, kept[:-1], count, hubs)
        # Elsewhere is usually empty, and a row of its own would add noise to every total.
        district = with_elsewhere(district) if kept[-1] > 1 else np.append(district, np.bincount(district).argmax())
        cells = np.arange((int(district.max()) + 1) * columns, dtype=np.int64).reshape(-1, columns)

        def blocking(noisy: np.ndarray, scale: float, cells: np.ndarray = cells, apart: bool = by_group) -> np.ndarray:
            order = cells[0]
            blocks = order if apart else blocks_along(order)(noisy[cells].sum(axis=0), scale)
            return np.tile(blocks, len(cells))

        name = " × ".join([f"{SIDES[side]} by district", *(slots.group_names if by_group else slots.names)])
        lookup = Lookup(cells[:, column], (request.end(side, district), slots.lookup()), IN_CROWDED_SLOT[side])
        table = shared_table(riders, request, name, lookup, cells.size, part, blocking, progress)
        profiles.append(Profile(table, district, column, by_group))
    return profiles


def fit_profiles(
    request: Request, profiles: list[Profile], expected: np.ndarray, per_trip: float
) -> tuple[np.ndarray, list[float]]:
    """Kept trips [row, slot] with the row totals of `expected`, and the unevenness within the cells of each table."""
    kept, rows, spreads = expected + TINY, expected.sum(axis=1) + TINY, []
    for profile in profiles:
        sums = summed(kept, profile.district, profile.column)
        fitted, spread = _fitted(request, profile, sums, per_trip)
        kept = kept * (fitted / sums)[profile.district][:, profile.column]
        kept *= (rows / kept.sum(axis=1))[:, None]
        spreads.append(max(spread, tuning.GROUP_SPREAD if request.slots.categories else tuning.LEAST_UNEVENNESS))
    return kept, spreads


def split_by_slot(
    request: Request,
    profiles: list[Profile],
    expected: np.ndarray,
    trips: np.ndarray,
    correction: Correction,
    per_trip: float,
    slot_totals: np.ndarray | None = None,
) -> Split:
    """Fits kept trips [row, slot] to the tables, starting from `expected`, and corrects them to `trips` by row."""
    kept, spreads = fit_profiles(request, profiles, expected, per_trip)
    # Each table corrects the totals of its columns. The one by group is the more precise, so it comes last.
    totals = kept.sum(axis=0)
    added_variances: list[np.ndarray] = []
    for profile in reversed(profiles):
        in_column = np.bincount(profile.column, kept.sum(axis=0))
        spread = tuning.GROUP_SPREAD if request.slots.groups > 1 else tuning.DISTRICT_SPREAD
        added, variance = correction.added(in_column, profile.table, spread)
        totals = totals * ((in_column + added) / np.bincount(profile.column, totals))[profile.column]
        added_variances.insert(0, variance)
    corrected = fit_margins(kept, trips, totals if slot_totals is None else slot_totals + TINY)

    resolutions = []
    for profile, spread, added_variance in zip(profiles, spreads, added_variances, strict=True):
        sums, before = (summed(table, profile.district, profile.column) for table in (corrected, kept))
        noise = profile.table.variance * np.clip(sums / (before + TINY), 1, 3 * correction.factor) ** 2
        # A cell that was moved far from its measurement may be an odd one, and the measurement right.
        shift = (profile.noisy - before) * np.minimum(sums / (before + TINY), 3 * correction.factor)
        by_cell = (
            np.maximum(noise, shift**2)
            + correction.unevenness(sums)
            + added_variance * (sums / (sums.sum(axis=0) + TINY)) ** 2
        )
        system = (noise.sum(axis=0) + added_variance)[None]
        resolutions += [
            Resolution(
                np.zeros_like(profile.district), profile.column, system, max(spread, tuning.GROUP_SPREAD), per_trip
            ),
            Resolution(profile.district, profile.column, by_cell, spread, per_trip),
        ]
    surprise = max((_surprise(profile, kept, corrected) for profile in profiles if not profile.by_group), default=0.0)
    return Split(corrected, resolutions, surprise)


def _surprise(profile: Profile, kept: np.ndarray, trips: np.ndarray) -> float:
    """What is usual in a cell is the share of its slot in other districts or, with none, that of the next slots."""
    noisy = profile.noisy
    sums, fitted = (summed(table, profile.district, profile.column) for table in (trips, kept))
    others = fitted.sum(axis=0) - fitted
    usual = fitted.sum(axis=1, keepdims=True) * others / (others.sum(axis=1, keepdims=True) + TINY)
    if len(noisy) == 1:
        usual = np.maximum(np.roll(fitted, 1), np.roll(fitted, -1))
    far = noisy > tuning.SURPRISE * usual + (np.log(noisy.size) + 1) * profile.table.scale
    far &= (np.bincount(profile.district) > 1)[:, None]
    return float(np.max((noisy - usual) * sums / (fitted + TINY), where=far, initial=0))


def _fitted(request: Request, profile: Profile, expected: np.ndarray, per_trip: float) -> tuple[np.ndarray, float]:
    """The table's cells, and how far districts differ from the system."""
    noisy, shape = profile.noisy.ravel(), expected.shape
    district, column = np.divmod(np.arange(expected.size, dtype=np.int64), shape[1])
    coarser = [] if profile.by_group else [labels[column] for labels in request.slots.coarser() if labels.any()]
    system = [(labels, tuning.SYSTEM_SPREAD) for labels in [*coarser, column]]
    values = update_in_steps(expected.ravel(), noisy, profile.table.variance, per_trip, system)[0]
    if shape[0] == 1:
        return values.reshape(shape), 0.0
    usual = tuning.GROUP_SPREAD if profile.by_group else tuning.DISTRICT_SPREAD
    local = [(district * (labels.max() + 1) + labels, usual) for labels in [*coarser, column]]
    fitted, spread = update_in_steps(values, noisy, profile.table.variance, per_trip, local)
    if profile.by_group and spread >= tuning.SEPARATE_SPREAD:
        # Most cells are empty, and a normal prior would leave a little in each.
        sizes = np.searchsorted([0.5, 2, 8], values / profile.table.scale)
        fitted = shrink(noisy, profile.table.scale, groups=sizes).mean + TINY
    # No cell can fall below zero, which would inflate the columns that are nearly empty.
    fitted = fitted * (np.bincount(column, values) / np.bincount(column, fitted))[column]
    return whole_if_certain(fitted, noisy, np.sqrt(profile.table.variance)).reshape(shape), spread
