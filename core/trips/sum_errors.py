"""The error model that a statement publishes, for people who add up the model's rows."""

from dataclasses import dataclass, replace

import numpy as np

from ..estimate.districts import is_alone
from ..estimate.second_look import smallest_crowd
from ..estimate.updating import TINY, summed
from ..views.sum_error import SumError
from . import tuning
from .measuring import Measured
from .model import Model
from .request import Request

CLAIMED_ERROR = 0.2
_TYPICAL_SHARE = 0.1  # of all trips: the sum at which the shared error is stated
_REGIONS = 16
_NOTICEABLE = 0.25  # of a variance


@dataclass(frozen=True)
class SumClaim:
    """`size` is how large such a sum must be for a mean error of CLAIMED_ERROR or less; None if no sum is."""

    key: str
    what: str
    error: SumError
    size: int | None


def sum_claims(request: Request, measured: Measured, model: Model) -> list[SumClaim]:
    from scipy.optimize import lsq_linear  # nnls can crash on SciPy 1.13

    side, correction = model.sides[0].estimate, model.correction
    if correction.least is not None:
        return []
    trips, total = side.fitted[:-1].sum(axis=1), max(correction.total.value, 1)
    variances = np.max([each.estimate.variances[:-1] for each in model.sides], axis=0)
    weights = 1 / np.sqrt(variances + np.median(variances) + TINY)
    line = lsq_linear(np.column_stack([weights, trips * weights]), variances * weights, (0, np.inf), "bvls").x
    per_place, per_count = line * variances.sum() / (line @ [len(trips), trips.sum()] + TINY)
    typical = np.array(_TYPICAL_SHARE * total)
    shared = round(float(np.sqrt(correction.shared_variance(typical)) / typical), 6)
    by_place = SumError(per_place, per_count, relative=shared)
    # A sum is taken to lie among places that are a quarter as busy as that of an average trip.
    density = max(float(trips @ trips / (trips.sum() + TINY)), total / len(trips)) / 4
    errors = [("sum_error", f"neighbouring {request.places.noun}s", by_place)]
    crowd = smallest_crowd(request.epsilon) + request.units - 1
    of_regulars = crowd * max(measured.bounds.outer_cap / 2, 1) if request.units == 1 else crowd

    def finer(cells: np.ndarray, noise: np.ndarray, spread: float, own: float) -> SumError:
        """From the measured cells of a table. `own` is the share of trips in cells of a single place or pair."""
        share = cells / (cells.sum() + TINY)
        size = float(np.exp(np.sum(share * np.log(cells + 1))))
        of_cell = float(np.sum(share * noise))
        relative = 1 / (size**2 / (of_cell + TINY) + 1 / spread**2) + (tuning.WITHIN_CELL * spread) ** 2
        of_places = by_place.per_count + by_place.per_place / density + measured.per_trip + 1
        per_count = of_places * (1 - own) + correction.per_count * (1 - 1 / correction.factor)
        # Too few people for the second look may come often, and fill a measured cell.
        missed = max(crowd, min(of_regulars, size), *(each.surprise for each in model.sides))
        unevenness, unseen = (relative * (1 - own)) ** 0.5, missed * (1 - own) ** 0.5
        return SumError(of_cell * own, per_count, unevenness, size, by_place.relative, unseen=unseen)

    if side.resolutions:
        finest = side.resolutions[-1]
        cells, own = (
            summed(side.fitted, finest.rows, finest.columns),
            trips[model.sides[0].own_slots[:-1]].sum() / total,
        )
        what = f"neighbouring {request.places.noun}s in one {' and '.join(request.slots.names)}"
        error = finer(cells, finest.variances, tuning.NEIGHBOURHOOD * finest.unevenness, min(own, 1))
        errors.append(("band_sum_error", what, error))
        if arrivals := _of_arrivals(request, model, error):
            errors.append(("arrival_sum_error", f"trips to {what}", arrivals))
    if measured.flows and model.pairs:
        district, pairs = measured.flows.district[measured.flows.node], model.pairs
        cell = district[pairs.origins] * len(measured.flows.noise) + district[pairs.destinations]
        cells = np.bincount(cell, pairs.trips, measured.flows.noise.size)
        noise = measured.flows.noise.ravel() * correction.factor**2 + correction.unevenness(cells)
        own = pairs.trips[is_alone(district)[pairs.origins] & is_alone(district)[pairs.destinations]].sum() / total
        error = finer(cells, noise, max(measured.flows.spread, tuning.FLOW_SPREAD), min(own, 1))
        # A sum over many pairs has the noise of all their cells, however few trips they hold.
        per_pair = tuning.SHRINKAGE * float(measured.flows.noise.sum()) * correction.factor**2 / request.rows**2
        error = replace(
            error, per_place=error.per_place + per_pair * max(1 - own, 0), per_count=error.per_count + model.weight - 1
        )
        errors.append(("flow_sum_error", "trips from one neighbourhood to another", error))
    return [
        SumClaim(key, what, error, error.trusted_size(CLAIMED_ERROR, density, total)) for key, what, error in errors
    ]


def _of_arrivals(request: Request, model: Model, error: SumError) -> SumError | None:
    """The model's rows meet the alightings by slot only nearly. None if the `error` of those covers the difference."""
    if not model.pairs or not model.rows:
        return None
    side = model.sides[1].estimate
    fitted, slots = side.own.added_to(side.fitted)[:-1], np.arange(len(request.slots))
    cell = model.pairs.destinations[model.rows.pair] * len(slots) + model.rows.slot
    gaps = np.bincount(cell, model.rows.trips, side.fitted.size).reshape(side.fitted.shape)[:-1] - fitted
    if np.sum(gaps**2) <= _NOTICEABLE * np.sum(error.variance(fitted, 1)) + 1:
        return None
    region = np.argsort(request.places.tour)[:-1] * _REGIONS // request.rows
    shared, sums = (summed(table, region, slots) for table in (gaps, fitted))
    per_count = float(np.sum(gaps**2) / fitted.sum())
    relative = float(np.sum(shared**2 / (sums + 1)) / fitted.sum()) ** 0.5
    return replace(error, per_count=error.per_count + per_count, relative=float(np.hypot(error.relative, relative)))
