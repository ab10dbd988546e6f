"""How each part of the city's traffic is spread over the time bands, from the noisy table of districts × bands.

A district's departure from the profile of the whole network is taken as a Gaussian process: smooth in space, with an
amplitude for each frequency in time. The amplitudes and the spatial range are fitted by marginal likelihood.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse
from scipy.fft import dct, idct
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from ..estimate.shrinkage import garrote
from ..network.districts import equal_districts
from ..network.graph import weighted_middles

_RANGES = (700.0, 2000.0, 6000.0)  # metres over which the correlation of two places falls to 1/e
_OWN_VARIANCES = (0.05, 0.5)  # of a district alone, beside 1 for what it shares with its neighbours
_AMPLITUDES = np.geomspace(1e-6, 1, 40)  # variances of a frequency, times the number of bands
_ZONES_PER_DISTRICT, _MOST_ZONES, _MOST_CELLS = 12, 3000, 5_000_000
_LEAST_SHARE = 0.05  # of the network's profile, under which no zone's profile falls
_FITTING_ROUNDS = 4


@dataclass(frozen=True)
class Profiles:
    """`shares` is [zone, band], and each row adds up to 1. Zones are parts of districts."""

    zones: np.ndarray  # of each group
    shares: np.ndarray


def fit_profiles(
    noisy: np.ndarray, variance: float, districts: np.ndarray, xy: np.ndarray, counts: np.ndarray, durations: np.ndarray
) -> Profiles:
    """`noisy` is [district, band], with noise of this `variance`, and the bands last `durations`.

    Each group lies at `xy` in one of `districts`, and has the estimate `counts` for the whole period.
    """
    noisy, counts = noisy * (durations > 0), counts + 1e-9
    overall = _overall_profile(noisy.sum(axis=0), variance * len(noisy), counts.sum(), durations)
    zones = _zones(districts, xy, counts, min(_MOST_ZONES, _MOST_CELLS // len(durations)))
    sizes = np.bincount(zones, counts)
    shares = np.tile(overall, (len(sizes), 1))
    if len(noisy) > 1:
        district_of_zone = districts[np.unique(zones, return_index=True)[1]]
        departures = dct(noisy - noisy.sum(axis=1, keepdims=True) * overall, norm="ortho")[:, 1:]
        smoothed = _smooth(departures, variance, district_of_zone, weighted_middles(xy, counts, zones), sizes)
        shares += idct(np.column_stack([np.zeros(len(sizes)), smoothed]), norm="ortho")
        shares = np.maximum(shares, _LEAST_SHARE * overall)
    for _ in range(_FITTING_ROUNDS):
        shares *= overall * sizes.sum() / np.maximum(sizes @ shares, 1e-300)
        shares /= shares.sum(axis=1, keepdims=True)
    return Profiles(zones, shares)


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
    zones, parts = np.zeros(len(districts), np.int64), int(np.clip(most // size, 1, _ZONES_PER_DISTRICT))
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
    for reach, own in product(_RANGES, _OWN_VARIANCES):
        with_zones = (np.exp(-distances / reach) + own * inside) * totals
        covariance = summing @ with_zones
        eigenvalues, basis = eigh(covariance + covariance.T)  # NumPy's waits far more often for its threads
        rotated = basis.T @ departures
        variances = amplitudes * np.maximum(eigenvalues / 2, 0) + variance
        log_likelihood = -(np.log(variances).sum(axis=1)[:, None] + (1 / variances) @ rotated**2) / 2
        weights = np.exp(log_likelihood - log_likelihood.max(axis=0))  # [amplitude, frequency]
        evidence = float((np.log(weights.sum(axis=0)) + log_likelihood.max(axis=0)).sum())
        gains = (amplitudes / variances).T @ (weights / weights.sum(axis=0))
        fits.append((evidence, reach, own, basis @ (gains * rotated)))
    _, reach, own, solved = max(fits, key=lambda fit: fit[0])
    return (np.exp(-distances / reach) + own * inside) * totals @ solved
