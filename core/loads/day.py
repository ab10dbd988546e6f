"""The boardings and alightings of the whole period, fitted to the noisy tables. It reads nothing private."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..estimate.shrinkage import shrink
from ..estimate.totals import with_total
from ..estimate.updating import TINY, whole_if_certain
from ..progress import Progress
from . import tuning
from .balancing import Line, balanced, conditioned
from .measuring import Measured
from .network import NO_EXIT, OFF, ON, Network


@dataclass(frozen=True)
class Day:
    """The variances leave out the error that all lines share through the correction for the cap."""

    ends: np.ndarray  # [ON or OFF, hop]
    kept: np.ndarray  # of each cell, as it was measured: before the correction, and with no exits added
    of_links: np.ndarray  # the variance of each link's load
    of_cells: np.ndarray
    of_lines: np.ndarray  # [line, figure]: of the boardings, the passenger-km, and those less boardings × mean length
    with_exit: float  # alightings that were counted, for each boarding

    def loads(self, network: Network) -> np.ndarray:
        """Of each link. Nobody alights from an empty vehicle, so alightings that come too soon are put off."""
        hops, ends = network.hops, self.ends
        aboard = pd.Series(ends[ON] - ends[OFF]).groupby(hops["pattern"]).cumsum() + ends[OFF]
        return np.maximum(np.bincount(hops["link"], aboard), np.bincount(hops["link"], ends[ON])).clip(0)


def fit_day(measured: Measured, network: Network, vehicles: np.ndarray, progress: Progress) -> Day:
    """`vehicles` are the weights of the hops."""
    cells, noisy = network.cells, measured.noisy
    side = cells["side"].to_numpy()
    weights = np.array([vehicles + TINY, vehicles + TINY])
    weights[:, network.hops["lap"] > 0] = 0
    weights[OFF] = np.where(network.hops["lap"] > 0, weights[OFF, _first_lap(network)], weights[OFF])
    exposure = np.bincount(network.ends.ravel(), weights.ravel(), len(cells))
    expected = _expected(measured, network, exposure)
    groups = np.searchsorted(np.quantile(expected, _cuts(len(cells))), expected)
    prior = shrink(noisy, max(np.sqrt(measured.noise / 2), TINY), groups=groups)
    mean = whole_if_certain(prior.mean, noisy, np.sqrt(measured.noise))
    variance = prior.sd**2 + TINY
    absent = (expected == 0) & (mean < tuning.CLEAR_SDS * np.sqrt(measured.noise))
    mean[absent], variance[absent] = 0, TINY

    rows, covariances = network.by_line(cells), []
    for number, own in enumerate(rows):
        progress(number / len(rows) / 2)
        sums = _sums_measured(measured, number, own, side[own], has_no_exits=not absent[own][-1])
        mean[own], covariance = conditioned(mean[own], variance[own], *sums)
        covariances.append(covariance)
    sizes, of_sizes = _line_sizes(measured, network)
    for own, size, covariance in zip(rows, sizes, covariances, strict=True):
        # The prior lifts every cell of an empty line a little, and along a line that adds up.
        kept, spread, ratio = mean[own], np.diag(covariance).clip(0), size / (mean[own][side[own] == ON].sum() + TINY)
        for half in (side[own] == ON, side[own] != ON):
            kept[half] = with_total(kept[half], spread[half], ratio * kept[half].sum())
    mean += TINY
    both = 2 if measured.bounds else 1  # a trip was divided between its two ends
    added, of_added = (
        both**power * each for power, each in enumerate(measured.correction.added(mean / both, measured.table), 1)
    )
    factor = (1 + added / mean) * max(measured.usual.value, TINY) / (mean + added)[side == ON].sum()
    of_kept = np.maximum(factor, 1)  # a total that came out low makes no count more certain

    day = Day(
        np.zeros(weights.shape), mean, np.zeros(len(network.links)), np.zeros(len(cells)), np.zeros((len(rows), 3)),
        float(mean[side == OFF].sum() / mean[side == ON].sum()),
    )  # fmt: skip
    shares, regulars = weights / exposure[network.ends], _regulars(measured, network, mean / both)
    for number, (own, each) in enumerate(zip(rows, Line.all_of(network), strict=True)):
        progress(0.5 + number / len(rows) / 2)
        covariance = covariances[number] * np.outer(of_kept[own], of_kept[own]) + np.diag(of_added[own])
        trips, covariance = _with_all_exits(mean[own] * factor[own], covariance, side[own], expected[own])
        labels, share = network.ends[:, each.hops].ravel() - own.start, shares[:, each.hops].ravel()
        ends, km = trips[labels] * share, network.links["km"].to_numpy()[each.links] @ each.loads
        boardings = np.repeat([1.0, 0.0], len(ends) // 2)
        figures = [boardings, km, km - boardings * (km @ ends) / (boardings @ ends)]
        within = (tuning.PATTERN_SPREAD * ends) ** 2 + measured.per_trip * ends
        asked = np.vstack([each.loads, figures])
        ends, variances = balanced(ends[None], share, labels, covariance[None], within[None], each.balance, asked)
        day.ends[:, each.hops], day.of_cells[own] = ends.reshape(2, -1), np.diag(covariance)
        # A regular's trip may add 1 to any load and to the boardings, and half of the line to the kilometres.
        of_one = np.append(np.ones(len(asked) - 2), [network.links["km"].to_numpy()[each.links].sum() / 2] * 2)
        variances = variances[0] + (tuning.MISPLACED * regulars[number] * of_one) ** 2
        day.of_links[each.links], day.of_lines[number] = variances[:-3], variances[-3:]
        day.of_lines[number, 0] = max(day.of_lines[number, 0], of_sizes[number] * measured.correction.factor**2)
    return day


def _line_sizes(measured: Measured, network: Network) -> tuple[np.ndarray, np.ndarray]:
    """The kept trips of each line, from the plain sums of all the tables that count them, and their variances."""
    line, is_on = network.cells["line"].to_numpy(), network.cells["side"].to_numpy() == ON
    halves = (is_on, ~is_on) if measured.bounds else (is_on,)  # counters miss alightings
    sums = [(line[half], measured.noisy[half], np.full(half.sum(), measured.noise)) for half in halves]
    if pairs := measured.pairs:
        values = pairs.table.values
        sums.append((np.nonzero(pairs.entry >= 0)[0], values, np.full(len(values), pairs.table.variance)))
    if by_band := measured.by_band:
        rows, first = np.unique(by_band.row[is_on], return_index=True)
        noisy, weight = by_band.table.values.reshape(-1, by_band.entry.max() + 1), by_band.weight[rows]
        noise = by_band.table.variance * len(noisy) * weight**2
        sums.append((line[is_on][first], noisy.sum(axis=0)[by_band.entry[rows]] * weight, noise))
    precisions = np.array([1 / (np.bincount(of, noise) + TINY) for of, _, noise in sums])
    noisy = np.average([np.bincount(of, values) for of, values, _ in sums], axis=0, weights=precisions)
    variances = 1 / precisions.sum(axis=0)
    sizes = shrink(noisy, np.sqrt(variances / 2), laplace_share=0).mean
    return whole_if_certain(sizes, noisy, np.sqrt(variances)), variances


def _regulars(measured: Measured, network: Network, kept: np.ndarray) -> np.ndarray:
    """Of each line: the trips that the cap removed far beyond the usual. Where on the line is not known."""
    overflow, blocks = measured.table.overflow, measured.table.blocks
    if overflow is None or blocks is None:
        return np.zeros(len(network.lines))
    beyond = overflow.values - tuning.UNUSUAL * (measured.correction.factor - 1) * np.bincount(blocks, kept)
    line = network.cells["line"].to_numpy()[np.unique(blocks, return_index=True)[1]]
    # Among more blocks, noise alone goes further.
    least = tuning.REGULARS_SDS * overflow.variance**0.5 + overflow.scale * np.log(np.bincount(line))[line]
    return np.bincount(line, beyond * (beyond > least))


def _first_lap(network: Network) -> np.ndarray:
    return np.asarray(np.searchsorted(network.hops["pattern"], network.hops["pattern"]) + network.hops["position"])


def _cuts(cells: int) -> np.ndarray:
    """Quantiles that lie closer together among the busy cells, which differ most."""
    return np.sqrt(np.linspace(0, 1, min(cells // tuning.GROUP_CELLS, tuning.MOST_GROUPS) + 1)[1:-1])


def _expected(measured: Measured, network: Network, exposure: np.ndarray) -> np.ndarray:
    """Each cell's kept trips, by the size of its line, its place along it, and its stop's use by the other lines.

    It is 0 for the kinds of cell that the whole system does not seem to use.
    """
    cells, hops, noisy, noise = network.cells, network.hops, measured.noisy, measured.noise
    line, side = cells["line"].to_numpy(), cells["side"].to_numpy()
    last = hops.groupby("pattern")["position"].transform("max")
    inner = 1 + hops["position"] * tuning.POSITION_CLASSES // (last + 1)
    along = np.select([hops["position"] == 0, hops["position"] == last], [0, -1], inner)[cells["hop"]]
    along = np.where((cells["lap"] > 0) | (side == NO_EXIT), -2, along)
    kind = pd.factorize(3 * along + side)[0]
    if measured.pairs:
        sizes = np.bincount(np.nonzero(measured.pairs.entry >= 0)[0], measured.pairs.table.values)
    else:
        sizes = np.bincount(line, noisy * (side == ON))
    sizes, half = np.maximum(sizes, np.sqrt(noise)), 3 * line + side

    def shared_out(weights: np.ndarray) -> np.ndarray:
        return np.asarray(sizes[line] * weights / np.bincount(half, weights)[half])

    even, sums, sd = (
        shared_out(exposure + (side == NO_EXIT)),
        np.bincount(kind, noisy),
        np.sqrt(noise * np.bincount(kind)),
    )
    by_kind = even * (np.maximum(sums, sd) / np.bincount(kind, even))[kind]
    place = pd.factorize((cells["stop"].to_numpy(np.int64) * 3 + side) * 2 + (along <= 0))[0]
    weight = by_kind / (noise + by_kind + (tuning.LINE_SPREAD * by_kind) ** 2)
    seen, awaited = (np.bincount(place, terms)[place] - terms for terms in (weight * noisy, weight * by_kind))
    effect = np.maximum((seen + tuning.STOP_SPREAD**-2) / (awaited + tuning.STOP_SPREAD**-2), tuning.LEAST_EFFECT)
    expected = shared_out(by_kind * effect) * np.bincount(half, by_kind)[half] / sizes[line]
    return np.where((along == -2) & (sums < tuning.CLEAR_SDS * sd)[kind], 0, expected)


def _sums_measured(
    measured: Measured, line: int, own: slice, side: np.ndarray, *, has_no_exits: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sums of a line's cells that other tables measured: their terms, their noisy values and their covariance."""
    from scipy.linalg import block_diag

    terms, values, noises = [np.zeros((0, len(side)))], [np.zeros(0)], [np.zeros((0, 0))]
    if pairs := measured.pairs:
        entry, stretch = pairs.entry[line, :, : None if has_no_exits else -1], pairs.stretch[own]
        ends, noisy = np.nonzero(entry >= 0), pairs.table.values[entry[entry >= 0]]
        starts, stops = (np.unique(end)[:, None] for end in ends)
        margins = 1.0 * np.vstack([ends[0] == starts, ends[1] == stops])
        terms += [(stretch == starts) & (side == ON), (stretch == stops) & (side != ON), np.where(side == ON, 1, -1)]
        values += [margins @ noisy, np.zeros(1)]
        noises += [pairs.table.variance * margins @ margins.T, np.zeros((1, 1))]
    if by_band := measured.by_band:
        rows = np.unique(by_band.row[own][side == ON])
        noisy = by_band.table.values.reshape(-1, by_band.entry.max() + 1)[:, by_band.entry[rows]]
        terms.append(by_band.row[own] == rows[:, None])
        values.append(noisy.sum(axis=0) * by_band.weight[rows])
        noises.append(np.diag(by_band.table.variance * len(noisy) * by_band.weight[rows] ** 2))
    return np.vstack(terms), np.concatenate(values), block_diag(*noises)


def _with_all_exits(
    trips: np.ndarray, covariance: np.ndarray, side: np.ndarray, expected: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Scales a line's alightings to its boardings, as the trips with no known exit are taken to be like the others."""
    is_on, is_off = side == ON, side == OFF
    pattern = is_off * (trips + TINY**0.5 * expected)  # the expected ones serve where no exit at all is known
    pattern, boardings = pattern / pattern.sum(), trips[is_on].sum()
    ratio = boardings / max(trips[is_off].sum(), tuning.LEAST_EFFECT * boardings)
    slopes = np.diag(is_on + ratio * is_off) + np.outer(pattern, is_on - ratio * is_off)
    of_spread = boardings * max(ratio - 1, 0) * (np.diag(pattern) - np.outer(pattern, pattern))  # as if drawn by lot
    return trips * is_on + boardings * pattern, slopes @ covariance @ slopes.T + of_spread
