"""How each part of the city's traffic is spread over the time bands, from the noisy table of districts × bands.

A district's departure from the profile of the whole network is taken as a Gaussian process: smooth in space, with an
amplitude for each frequency in time. The amplitudes and the spatial range are fitted by marginal likelihood.
"""

from itertools import product

import numpy as np
from scipy import sparse
from scipy.fft import dct, idct
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from ..estimate.districts import equal_districts, weighted_middles
from ..estimate.shrinkage import garrote
from . import tuning

_AMPLITUDES = np.geomspace(1e-6, 1, 40)  # variances of a frequency, times the number of bands
_MOST_ZONES, _MOST_CELLS = 3000, 5_000_000
_FITTING_ROUNDS = 4


def fit_profiles(
    noisy: np.ndarray, variance: float, districts: np.ndarray, xy: np.ndarray, counts: np.ndarray, durations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The zone of each group, and the shares [zone, band]. Zones are parts of districts.

    `noisy` is [district, band], with noise of this `variance`, and the bands last `durations`.
    Each group lies at `xy` in one of `districts`, and has the estimate `counts` for the whole period.
    """
    noisy, counts, variance = noisy * (durations > 0), counts + 1e-9, variance + 1e-9
    overall = _overall_profile(noisy.sum(axis=0), variance * len(noisy), counts.sum(), durations)
    zones = _zones(districts, xy, counts, min(_MOST_ZONES, _MOST_CELLS // len(durations)))
    sizes = np.bincount(zones, counts)
    shares = np.tile(overall, (len(sizes), 1))
    if min(noisy.shape) > 1:
        district_of_zone = districts[np.unique(zones, return_index=True)[1]]
        departures = dct(noisy - noisy.sum(axis=1, keepdims=True) * overall, norm="ortho")[:, 1:]
        smoothed = _smooth(departures, variance, district_of_zone, weighted_middles(xy, counts, zones), sizes)
        shares += idct(np.column_stack([np.zeros(len(sizes)), smoothed]), norm="ortho")
        shares = np.maximum(shares, tuning.LEAST_PROFILE * overall)
    for _ in range(_FITTING_ROUNDS):
        shares *= overall * sizes.sum() / np.maximum(sizes @ shares, 1e-300)
        shares /= shares.sum(axis=1, keepdims=True)
    return zones, shares


def _overall_profile(noisy: np.ndarray, variance: float, total: float, durations: np.ndarray) -> np.ndarray:
    """Keeps what stands out from the noise: frequencies of the departure from an even spread, or else single bands.

    It takes the way that needs fewer values. Bands win where most of them are empty.
    """
    lasting = durations > 0
    even = total * durations / durations.sum()
    frequencies = dct(noisy - even, norm="ortho")
    if np.minimum(noisy**2, 4 * variance).sum() < np.minimum(frequencies**2, 4 * variance).sum():
        smooth = garrote(noisy, variance)[lasting]
    else:
        smooth = (even + idct(garrote(frequencies, variance), norm="ortho"))[lasting]
    # The nearest profile that adds up and is nowhere negative. Scaling would leave noise in every empty band.
    falling = np.sort(smooth)[::-1]
    lowering = ((np.cumsum(falling) - total) / np.arange(1, len(falling) + 1)).max()
    profile = np.zeros(len(durations))
    profile[lasting] = np.maximum(smooth - lowering, 0) + 1e-9 * even[lasting]
    return profile / profile.sum()


def _zones(districts: np.ndarray, xy: np.ndarray, counts: np.ndarray, most: int) -> np.ndarray:
    size = int(districts.max()) + 1
    zones, parts = np.zeros(len(districts), np.int64), int(np.clip(most // size, 1, tuning.ZONES_PER_DISTRICT))
    for district in range(size):
        inside = np.flatnonzero(districts == district)
        zones[inside] = district * parts + equal_districts(xy[inside], np.sqrt(counts[inside]), parts)
    return np.unique(zones, return_inverse=True)[1]


def _smooth(
    departures: np.ndarray, variance: float, districts: np.ndarray, xy: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """From the noisy departures [district, frequency] in counts, those of the zones as shares of their `sizes`."""
    totals, middles = np.bincount(districts, sizes), weighted_middles(xy, sizes, districts)
    inside = districts[:, None] == np.arange(len(totals))
    distances, amplitudes = cdist(xy, middles), _AMPLITUDES[:, None] / (departures.shape[1] + 1)
    summing, fits = sparse.coo_matrix((sizes, (districts, np.arange(len(sizes))))).tocsr(), []
    for extent, own in product(tuning.PROFILE_RANGES, tuning.OWN_VARIANCES):
        with_zones = (np.exp(-distances / extent) + own * inside) * totals
        covariance = summing @ with_zones
        eigenvalues, basis = eigh(covariance + covariance.T)  # NumPy's waits far more often for its threads
        rotated = basis.T @ departures
        variances = amplitudes * np.maximum(eigenvalues / 2, 0) + variance
        log_likelihood = -(np.log(variances).sum(axis=1)[:, None] + (1 / variances) @ rotated**2) / 2
        weights = np.exp(log_likelihood - log_likelihood.max(axis=0))  # [amplitude, frequency]
        evidence = float((np.log(weights.sum(axis=0)) + log_likelihood.max(axis=0)).sum())
        gains = (amplitudes / variances).T @ (weights / weights.sum(axis=0))
        fits.append((evidence, extent, own, basis @ (gains * rotated)))
    _, extent, own, solved = max(fits, key=lambda fit: fit[0])
    return (np.exp(-distances / extent) + own * inside) * totals @ solved
