"""The traffic of each street by time, and whether it was measured or is only modelled."""

import numpy as np
from scipy import sparse

from ..estimate.shrinkage import MARGIN_PER_SD
from ..views.widening import widen
from . import tuning
from .counts import measured_variance
from .model import Model

ROWS_AT_ONCE = 1_000_000


def street_intervals(model: Model, durations: np.ndarray) -> list[np.ndarray]:
    """For each interval: the street's row, the first band, the band after the last, the minutes and their variance.

    The variance is infinite unless the street had a second look that is exact enough to tell its usual band from an
    empty one, or that found far more. Thin intervals of the other streets are widened. The bands last `durations`.
    """
    counts, groups, followed, bands = model.counts, model.measured.groups, model.measured.followed, len(durations)
    rows, (shared, excess, of_period) = model.grouping.streets[groups], counts.sums(model.grouping.streets)
    on, size, lasting = np.flatnonzero(rows >= 0), len(shared), durations > 0
    entries = (model.by_segment[on], (rows[on], model.profile_of[on]))
    by_profile = sparse.coo_matrix(entries, (size, len(model.profiles))).tocsr()

    own = sparse.coo_matrix((np.ones(len(on)), (rows[on], on)), (size, len(rows))).tocsc()[:, followed].tocsr()
    factors, noisy = counts.factors[groups[followed], None], model.measured.by_band
    fitted = model.by_segment[followed, None] * model.profiles[model.profile_of[followed]]
    moved, added = noisy.values[: len(followed)] * factors - fitted, fitted * (1 - 1 / factors)
    noise, looked, whole = own @ (noisy.variance * factors**2), own @ factors > 0, (shared + excess)[:, None]
    # Segments without a second look may have had none or all of their traffic in a band.
    unseen = ((whole - own @ model.by_segment[followed, None]) / MARGIN_PER_SD) ** 2
    least = np.where(looked, MARGIN_PER_SD * np.sqrt(noise + unseen), np.inf)

    parts = []
    for first in range(0, max(size, 1), block := max(1, ROWS_AT_ONCE // bands)):
        part = slice(first, first + block)
        minutes = by_profile[part] @ model.profiles
        variances = measured_variance(own[part] @ moved, noise[part], own[part] @ added) + unseen[part]
        variances[least[part] > np.maximum(whole[part] / lasting.sum(), minutes / 2)] = np.inf
        weights = np.where(looked[part], 2 * tuning.MODELLED_MINUTES, minutes) * lasting
        labels = widen(weights[..., None], bands, lambda sums: sums[..., 0] >= tuning.MODELLED_MINUTES).ravel()
        starts = np.flatnonzero(np.diff(labels, prepend=-1))
        minutes, variances, lengths = (
            np.add.reduceat(np.where(lasting, each, 0).ravel(), starts)
            for each in (minutes, variances, np.ones(minutes.shape))
        )
        street, band = first + starts // bands, starts % bands
        variances = np.where(lengths == lasting.sum(), of_period[street], variances)
        parts.append((street, band, band + np.diff(starts, append=labels.size), minutes, variances))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]
