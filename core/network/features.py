"""What predicts a segment's traffic: the noisy counts around it, and its place in the network.

No feature of a segment depends on the noisy count of its own run. A prior made from them can therefore be combined
with that count without using it twice.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

from . import tuning
from .graph import Network

_CLIPPED_NOISE_MEAN = 0.5  # of Laplace noise of scale 1, once it is clipped at 0
_UNIT = 100.0  # metres
_WIDEST_GRID = 2000  # squares
_DOUBLINGS = 7  # the road is followed for 2⁷ segments
_MOST_CLASSES = 12


def features(network: Network, runs: np.ndarray, noisy: np.ndarray, earlier: np.ndarray | None = None) -> np.ndarray:
    """[feature, segment]. `noisy` is by run and `earlier` by segment, both in noise scales."""
    exposure = network.exposure
    counts = (np.clip(noisy, 0, tuning.HIGHEST_COUNT) - _CLIPPED_NOISE_MEAN)[runs]
    # Every weighted sum below is taken of both columns, so that their ratio is a count per unit of length.
    values = np.column_stack([counts * exposure / np.bincount(runs, exposure)[runs], exposure / _UNIT])
    columns = [
        *_along_roads(network, runs, values),
        *_nearest(network, runs, values),
        *_around(network, runs, values),
        *_labels(network, runs, values),
        *_shape(network),
    ]
    if earlier is not None:
        columns += [np.log(earlier / values[:, 1] + floor) for floor in (0.01, 0.3)]
    return np.array(columns, np.float32)


def _density(sums: np.ndarray, added_length: float = 0.3) -> np.ndarray:
    """Near zero where there is little road to judge by; linear in small counts, and logarithmic in large ones."""
    return np.arcsinh(3 * sums[..., 0] / (np.maximum(sums[..., 1], 0) + added_length))


def _along_roads(network: Network, runs: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    onward, segments = network.straight_on, np.arange(2 * len(network)) >> 1
    within_run = np.where((onward >= 0) & (runs[onward >> 1] == runs[segments]), onward, -1)
    columns = []
    for extent in tuning.ALONG:
        beyond = _beyond_ends(network, values, onward, extent) - _beyond_ends(network, values, within_run, extent)
        sides = beyond.reshape(-1, 2, 2)
        both = sides[:, 0] + sides[:, 1]
        columns += [_density(both), np.minimum(*_density(sides).T), np.log(np.maximum(both[:, 1], 0) + 0.3)]

    # The traffic of the other strokes that meet each end.
    inward = _beyond_ends(network, values, onward, tuning.ALONG[1])[np.arange(len(onward)) ^ 1] + values[segments]
    road = inward[:, 0] / (inward[:, 1] + 0.5)
    own_stroke = np.unique(network.junctions * len(network) + network.strokes[segments], return_inverse=True)[1]
    crossing = np.bincount(network.junctions, road)[network.junctions] - np.bincount(own_stroke, road)[own_stroke]
    at_run_ends = np.bincount(runs[segments], crossing * (within_run < 0))
    along_run = np.bincount(runs[segments], crossing) / (np.bincount(runs, values[:, 1]) + 1)
    least, most = np.sort(crossing.reshape(-1, 2), axis=1).T
    return columns + [np.arcsinh(3 * column) for column in (least, most, at_run_ends[runs], along_run[runs])]


def _beyond_ends(network: Network, values: np.ndarray, onward: np.ndarray, extent: float) -> np.ndarray:
    """[end, 2]: the sums over the road beyond each end, with weights that fall with distance. By pointer doubling."""
    decay = np.exp(-network.lengths / extent)
    weighted = values * ((1 - decay) * extent / network.lengths)[:, None]
    goes_on, segment = onward >= 0, onward >> 1
    sums, weight = weighted[segment] * goes_on[:, None], decay[segment] * goes_on
    far_end = np.where(goes_on, onward ^ 1, 0)
    for _ in range(_DOUBLINGS):
        sums += weight[:, None] * sums.take(far_end, axis=0)
        weight, far_end = weight * weight[far_end], far_end[far_end]
    return sums


def _nearest(network: Network, runs: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    distances, nearest = network.nearest
    lengths, others, around = (
        network.lengths[nearest],
        runs[nearest] != runs[:, None],
        [v[nearest] for v in values.T.copy()],
    )
    columns = []
    for extent in tuning.NEAR:
        weights = np.exp(-distances / extent)
        columns.append(np.log(np.einsum("ij,ij->i", weights, lengths)))
        weights *= others
        columns.append(_density(np.column_stack([np.einsum("ij,ij->i", weights, v) for v in around]), 0.2))
    return columns


def _around(network: Network, runs: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    middles = network.middles_of(runs)
    middles -= middles.min(axis=0)
    by_run = [np.bincount(runs, column) for column in values.T]
    own_weight = gaussian_filter(np.ones((1, 1)), 2, mode="constant").item()
    columns = []
    for extent in tuning.AROUND:
        column, row = (middles / max(extent / 2, middles.max() / _WIDEST_GRID)).astype(np.int64).T
        sums = []
        for own in by_run:
            grid = np.zeros((column.max() + 1, row.max() + 1))
            np.add.at(grid, (column, row), own)
            sums.append(gaussian_filter(grid, 2, mode="constant")[column, row] / own_weight - own)
        columns.append(_density(np.column_stack(sums) * (3, 1), 1)[runs])
    return columns


def _labels(network: Network, runs: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    """The traffic of the other runs with the same class, and with the same name; and the commonest classes."""
    columns = []
    for labels in network.labels:
        if labels.max() >= 0:
            pairs = np.unique(runs * (labels.max() + 2) + labels + 1, return_inverse=True)[1]
            others = [np.bincount(labels + 1, v)[labels + 1] - np.bincount(pairs, v)[pairs] for v in values.T]
            columns += [_density(np.column_stack(others), 3) * (labels >= 0), labels < 0]
    sizes = np.bincount(network.classes[network.classes >= 0])
    return columns + [network.classes == label for label in np.argsort(-sizes, kind="stable")[:_MOST_CLASSES]]


def _shape(network: Network) -> list[np.ndarray]:
    fewest, most = np.sort(np.minimum(network.degrees, 4).reshape(-1, 2), axis=1).T
    stroke_lengths = np.bincount(network.strokes, network.lengths)[network.strokes]
    return [np.log(network.exposure), np.log(stroke_lengths), fewest == 1, fewest, most]
