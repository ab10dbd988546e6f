"""From the noisy tables to estimates: the period, its intervals, and the crowds. It reads nothing private."""

from dataclasses import replace

import numpy as np

from ..progress import Progress
from . import tuning
from .balancing import Line
from .crowds import Rides
from .day import Day, fit_day
from .hours import Hours, fit_hours
from .measuring import Measured
from .network import OFF, Network
from .service import Service


def fit(measured: Measured, network: Network, service: Service, progress: Progress) -> tuple[Day, Hours | None]:
    day = fit_day(measured, network, service.weights.sum(axis=1), progress.part(0, 0.5))
    if measured.by_band is None:
        return _with_exit_errors(day, measured, network), None
    stretch = _published_stretches(measured.by_band.stretch, measured.crowds, day, network)
    hours = fit_hours(
        measured, replace(measured.by_band, stretch=stretch), day, network, service, progress.part(0.5, 1)
    )
    lines, usual = list(Line.all_of(network)), day.ends[OFF].copy()
    for crowd in measured.crowds:
        line = lines[crowd.line]
        ends = crowd.ends(line.hops, usual, line.pattern)

        def variances(terms: np.ndarray, covariance: np.ndarray = crowd.covariance) -> np.ndarray:
            return np.asarray(np.maximum((terms @ covariance * terms).sum(axis=-1), 0))

        trips, loads = (ends @ crowd.trips).reshape(2, -1), line.loads @ ends
        km = network.links["km"].to_numpy()[line.links] @ loads
        day.ends[:, line.hops] += trips
        day.of_links[line.links] += variances(loads)
        np.add.at(day.of_cells, network.ends[:, line.hops].ravel(), variances(ends))
        day.of_lines[crowd.line] += crowd.total.variance, variances(km), variances(km)
        hours.boardings[line.hops, crowd.band] += trips[0]
        hours.loads[line.links, crowd.band] += loads @ crowd.trips
        hours.of_boardings[crowd.line, crowd.band] += crowd.total.variance
        stretches, means = line.stretches(hours.stretch)
        hours.of_stretches[stretches, crowd.band] += variances(means @ loads)
    return _with_exit_errors(day, measured, network), hours


def _with_exit_errors(day: Day, measured: Measured, network: Network) -> Day:
    """Riders who did not tap out may have left elsewhere. Those of one stop err alike, so more trips do not help."""
    guessed, loads = 1 - measured.exit_shares.get("recorded", 1), day.loads(network)
    km = np.bincount(network.links["line"], loads * network.links["km"], len(day.of_lines))
    of_links, of_km = (
        (guessed * error * values) ** 2 for error, values in zip(tuning.EXIT_ERRORS, (loads, km), strict=True)
    )
    return replace(day, of_links=day.of_links + of_links, of_lines=day.of_lines + np.outer(of_km, [0, 1, 1]))


def _published_stretches(measured: np.ndarray, crowds: tuple[Rides, ...], day: Day, network: Network) -> np.ndarray:
    """A row has the mean of its links, so it ends at a branch, at a crowd, or where loads differ."""
    begins, link = np.diff(measured, prepend=-1, append=-1) != 0, network.hops["link"].to_numpy()
    begins[:-1] |= network.links["start"].to_numpy() != np.roll(network.links["end"], 1)
    for crowd in crowds:
        for side, hops in enumerate(crowd.hops):
            trips = np.bincount(link[hops] + side, crowd.trips * (hops >= 0), len(begins))
            begins |= trips > tuning.LARGE_PART * crowd.trips.sum()
    low = high = 0.0
    for number, load in enumerate((day.loads(network) + 2 * np.sqrt(day.of_links)).tolist()):
        low, high = min(low, load), max(high, load)
        if begins[number] or high > tuning.ALIKE * low:
            begins[number], low, high = True, load, load
    return np.cumsum(begins[:-1]) - 1
