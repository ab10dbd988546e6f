"""Divides the period's boardings and loads between the time intervals. It reads nothing private."""

from dataclasses import dataclass

import numpy as np

from ..estimate.updating import TINY, update, update_in_steps
from ..progress import Progress
from . import tuning
from .balancing import Line, balanced
from .day import Day
from .measuring import ByBand, Measured
from .network import OFF, ON, Network
from .service import Service


@dataclass(frozen=True)
class Hours:
    """By the interval of boarding. The variances leave out that each row adds up to the period's figure."""

    loads: np.ndarray  # [link, band]
    boardings: np.ndarray  # [hop, band]
    stretch: np.ndarray  # of each link
    of_stretches: np.ndarray  # [stretch, band]: the variance of the mean load of its links
    of_boardings: np.ndarray  # [line, band]
    of_system: float  # the variance with which the boardings of all lines were measured, in one band
    excess: np.ndarray  # [line, band]: boardings that may be a crowd which was too small to be found
    vehicles: np.ndarray  # [hop, band]: the shares of its vehicles, by the interval in which their passengers board


def summed(labels: np.ndarray, table: np.ndarray, size: int = 0) -> np.ndarray:
    """The rows of a table, added up by their labels."""
    return np.column_stack([np.bincount(labels, column, size) for column in table.T])


def fit_hours(
    measured: Measured, by_band: ByBand, day: Day, network: Network, service: Service, progress: Progress
) -> Hours:
    """The timetable is the first guess. Alightings are expected where they are over the whole period."""
    rows, count, vehicles = by_band.row[network.ends], len(by_band.entry), service.weights
    period = np.maximum(day.ends, 0) + TINY
    table = by_band.table.values.reshape(vehicles.shape[1], -1).T
    noisy, noise = table[by_band.entry] * by_band.weight[:, None], by_band.table.variance * by_band.weight**2
    whole = np.bincount(rows.ravel(), period.ravel(), count) + TINY
    kept = np.bincount(by_band.row, day.kept) / whole
    line = network.cells["line"].to_numpy()[np.unique(by_band.row, return_index=True)[1]]

    def by_row(side: int, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own, labels = np.unique(rows[side], return_inverse=True)
        return own, summed(labels, ends)

    timed = (vehicles + TINY) / (vehicles + TINY).sum(axis=1, keepdims=True)
    ends, sums, variance = np.zeros((2, *timed.shape)), np.zeros(noisy.shape), np.zeros(noisy.shape)
    ends[ON] = period[ON, :, None] * timed
    riding = _ridden(ends[ON], period, network, service)[0]
    boards, scheduled = by_row(ON, ends[ON])
    untimed, first = _first_guess(scheduled * kept[boards, None], noisy[boards], noise[boards], line[boards], measured)
    ends[ON] = _loosened(ends[ON], untimed)
    for side in (ON, OFF):
        if side == OFF:
            ends[OFF] = _ridden(ends[ON], period, network, service)[1]
        own, guess = by_row(side, ends[side])
        sums[own] = first if side == ON else guess * kept[own, None]
        variance[own] = (tuning.EXIT_SPREAD * sums[own]) ** 2 + measured.per_trip * sums[own]
        if (seen := own[by_band.entry[own] >= 0]).size:
            each = np.repeat(noise[seen], noisy.shape[1])
            found = update(sums[seen].ravel(), noisy[seen].ravel(), each, measured.per_trip, tuning.BAND_SPREAD)
            least = np.minimum(tuning.LEAST_VARIANCE * each, found.mean**2)
            sums[seen], variance[seen] = (x.reshape(len(seen), -1) for x in (found.mean, found.variance + least))
        _correct(sums, variance, own, by_band, measured)
        factor = whole[own, None] / (sums[own].sum(axis=1, keepdims=True) + TINY)
        sums[own], variance[own] = sums[own] * factor, variance[own] * np.minimum(factor, 1 / tuning.LEAST_EFFECT) ** 2
        for _ in range(3):
            ends[side] *= (period[side] / (ends[side].sum(axis=1) + TINY**2))[:, None]
            ends[side] *= (sums[own] / (by_row(side, ends[side])[1] + TINY**2))[np.searchsorted(own, rows[side])]

    usual = _loosened(scheduled, untimed) + TINY
    usual *= sums[boards].sum(axis=0) / usual.sum(axis=0)
    excess = np.minimum(summed(line[boards], np.maximum(sums[boards] - tuning.UNUSUAL * usual, 0)), measured.unseen)

    bands, lines, stretch = noisy.shape[1], len(network.lines), by_band.stretch
    sizes = (len(stretch), len(timed), stretch[-1] + 1, lines)
    loads, boardings, of_stretches, of_boardings = (np.zeros((size, bands)) for size in sizes)
    for number, each_line in enumerate(Line.all_of(network)):
        progress(number / lines)
        own, labels = np.unique(rows[:, each_line.hops].ravel(), return_inverse=True)
        parts, share = (
            ends[:, each_line.hops].reshape(-1, bands).T,
            period[:, each_line.hops].ravel() / whole[own][labels],
        )
        within = (tuning.WITHIN_STRETCH**2 * sums[own].T[:, labels] + measured.per_trip) * parts
        stretches, means = each_line.stretches(stretch)
        is_on = each_line.balance.sum(axis=0) > 0
        asked = np.vstack([means @ each_line.loads, is_on])
        covariance = variance[own].T[:, None] * np.eye(len(own))
        parts, variances = balanced(parts, share, labels, covariance, within, each_line.balance, asked)
        loads[each_line.links], boardings[each_line.hops] = each_line.loads @ parts.T, parts.T[is_on]
        of_stretches[stretches], of_boardings[number] = variances[:, :-1].T, variances[:, -1]
    loads, boardings = np.maximum(loads, 0) + TINY, np.maximum(boardings, 0) + TINY
    of_system = float(noise[boards].sum()) * measured.correction.factor**2
    riding = riding / riding.sum(axis=1, keepdims=True)
    return Hours(loads, boardings, stretch, of_stretches, of_boardings, of_system, excess, riding)


def _loosened(scheduled: np.ndarray, untimed: float) -> np.ndarray:
    """Spreads a share of each row over the day, and far less of it over the bands in which no line runs."""
    by_band = scheduled.sum(axis=0)
    weights = np.where(by_band > tuning.NO_SERVICE * by_band.mean(), 1, untimed)
    return np.asarray(
        (1 - untimed) * scheduled + untimed * scheduled.sum(axis=1, keepdims=True) * weights / weights.sum()
    )


def _first_guess(
    scheduled: np.ndarray, noisy: np.ndarray, noise: np.ndarray, line: np.ndarray, measured: Measured
) -> tuple[float, np.ndarray]:
    """The share of boardings that do not follow the timetable, and the kept boardings [row, band] to expect."""
    even, bands = scheduled.mean(axis=1, keepdims=True), scheduled.shape[1]

    def guess(untimed: float) -> np.ndarray:
        mixed = _loosened(scheduled, untimed) + TINY
        sums = mixed.sum(axis=0)
        system = update(sums, noisy.sum(axis=0), noise.sum(), measured.per_trip, tuning.SYSTEM_SPREAD)
        mixed *= system.mean / sums
        return np.asarray(mixed * even / mixed.mean(axis=1, keepdims=True) + TINY)

    untimed = min(tuning.UNTIMED, key=lambda share: np.abs(guess(share) - noisy).sum())
    expected, band = guess(untimed), np.arange(bands)
    steps = [(line[:, None] * bands + band * 1440 // bands // tuning.BLOCK_MINUTES)]
    if len(line) > line[-1] + 1:  # a line that is one stretch is left for the last step
        steps.append(np.where(np.bincount(line)[line, None] > 1, line[:, None] * bands + band, steps[0]))
    labelled = [(np.unique(labels.ravel(), return_inverse=True)[1], tuning.BAND_SPREAD) for labels in steps]
    found = update_in_steps(expected.ravel(), noisy.ravel(), np.repeat(noise, bands), measured.per_trip, labelled)[0]
    return untimed, found.reshape(noisy.shape)


def _ridden(boardings: np.ndarray, period: np.ndarray, network: Network, service: Service) -> np.ndarray:
    """[aboard or alighting, hop, band]. All alight where their vehicle ends. Of the rest, the same share does."""
    pattern = network.hops["pattern"].to_numpy()
    step = np.arange(len(pattern)) - np.searchsorted(pattern, pattern)
    aboard, found = np.zeros((pattern[-1] + 1, boardings.shape[1])), np.zeros((2, *boardings.shape))
    for number in range(step.max() + 1):
        hops = np.flatnonzero(step == number)
        riding = aboard[pattern[hops]] + boardings[hops] + TINY
        forced = riding * service.ending[hops]
        forced *= np.minimum(period[OFF, hops] / (forced.sum(axis=1) + TINY**2), 1)[:, None]
        share = (period[OFF, hops] - forced.sum(axis=1)) / ((riding - forced).sum(axis=1) + TINY**2)
        alighting = forced + (riding - forced) * share.clip(0, 1)[:, None]
        found[:, hops], aboard[pattern[hops]] = (riding, alighting), riding - alighting
    return found


def _correct(sums: np.ndarray, variance: np.ndarray, rows: np.ndarray, by_band: ByBand, measured: Measured) -> None:
    """Adds to these rows what the cap left out in each interval. Regular riders travel at other times than others."""
    rows = rows[by_band.entry[rows] >= 0]
    entry, weight = by_band.entry[rows], by_band.weight[rows, None]
    table = np.maximum(by_band.table.values, TINY)
    added, of_added = (
        each.reshape(sums.shape[1], -1).T[entry] for each in measured.correction.added(table, by_band.table)
    )
    factor = 1 + added / table.reshape(sums.shape[1], -1).T[entry]
    sums[rows], variance[rows] = sums[rows] * factor, variance[rows] * factor**2 + of_added * weight**2
