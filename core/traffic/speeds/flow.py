"""The estimate of a release with speeds, and the figures of any street, area or interval. All of it is public."""

from dataclasses import dataclass

import numpy as np

from ...estimate.shrinkage import MARGIN_PER_SD, Posterior
from ...estimate.updating import TINY
from ...matching.strokes import Strokes
from ...privacy.measurement import Measurement
from ..counts import measured_variance
from ..model import Model
from . import tuning

HOUR = 60.0  # minutes


@dataclass(frozen=True)
class Pace:
    """What a first small table says of the feed. The errors are relative, and are those that no ε would remove."""

    speed: float
    leg_minutes: float
    street_error: float
    whole_error: float
    too_slow: bool  # the feed reports too seldom for speeds


@dataclass(frozen=True)
class Sums:
    """Minutes under way and km. The variances are those of the noise and of chance, without the errors of `Pace`."""

    minutes: np.ndarray
    km: np.ndarray
    km_variance: np.ndarray
    speed_variance: np.ndarray

    @property
    def speed(self) -> np.ndarray:
        return np.asarray(HOUR * self.km / np.maximum(self.minutes, TINY))

    @property
    def clear(self) -> np.ndarray:
        return np.asarray(MARGIN_PER_SD * np.sqrt(self.speed_variance) < tuning.LARGEST_MARGIN * self.speed)

    def added_up(self, labels: np.ndarray) -> "Sums":
        parts = (self.minutes, self.km, self.km_variance, self.speed_variance * self.minutes**2)
        minutes, km, of_km, of_speed = (np.bincount(labels, each) for each in parts)
        return Sums(minutes, km, of_km, of_speed / np.maximum(minutes, TINY) ** 2)

    def with_chance(self, pace: Pace) -> "Sums":
        """A leg is counted at one point of its way, so it is by chance that it falls in a sum or beside it."""
        per_leg = pace.leg_minutes / np.maximum(self.minutes, pace.leg_minutes)
        of_speed = self.speed_variance + (tuning.LONE_SPREAD * self.speed) ** 2 * per_leg
        return Sums(self.minutes, self.km, self.km_variance + self.km**2 * per_leg, of_speed)


@dataclass(frozen=True)
class GroupSpeeds:
    """`table` is [layer, group]: not under way, and the speeds 0, `middle` and the top one, estimated as `top`."""

    table: Measurement
    middle: float
    top: Posterior
    speed: np.ndarray
    rest: Posterior  # the minutes that are not under way


@dataclass(frozen=True)
class Layered:
    """A table [layer, cell…] whose layers are: not under way, the speed 0, and each cell's speed in `tops`."""

    table: Measurement
    tops: np.ndarray

    @property
    def minutes(self) -> np.ndarray:
        return np.asarray(self.table.values[1] + self.table.values[2])

    @property
    def km(self) -> np.ndarray:
        return np.asarray(self.table.values[2] * self.tops / HOUR)

    @property
    def km_noise(self) -> np.ndarray:
        return self.table.variance * (self.tops / HOUR) ** 2

    def surplus(self, speed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The km beyond those that this `speed` would give, and the variance of their noise."""
        noise = self.table.variance * (speed**2 + (self.tops - speed) ** 2) / HOUR**2
        return self.km - self.minutes * speed / HOUR, noise


@dataclass(frozen=True)
class StreetRows:
    """Each row is a street in one direction, from the band `first` up to `after`.

    `sign` is 1 along the street's stroke, −1 against it and 0 for both. `quiet` is the row of its quiet hours.
    """

    street: np.ndarray
    sign: np.ndarray
    first: np.ndarray
    after: np.ndarray
    quiet: np.ndarray
    sums: Sums
    numbers: np.ndarray  # [street, against, band]: the rows


@dataclass(frozen=True)
class Flow:
    """`model` is that of the minutes under way. `speed_factors` and `rest_shares` are [row of `by_time`, band]."""

    model: Model
    pace: Pace
    strokes: Strokes
    groups: GroupSpeeds
    by_time: Layered
    time_rows: np.ndarray  # of each segment
    speed_factors: np.ndarray
    rest_shares: np.ndarray

    @property
    def speed(self) -> np.ndarray:
        return np.asarray(self.groups.speed[self.model.measured.groups])

    @property
    def km(self) -> np.ndarray:
        return np.asarray(self.model.by_segment * self.speed / HOUR)

    @property
    def rest(self) -> np.ndarray:
        measured = self.model.measured
        return np.asarray((self.groups.rest.mean * self.model.counts.factors)[measured.groups] * measured.shares)

    def in_bands(self, segments: slice | np.ndarray) -> np.ndarray:
        """[minutes under way, km or the rest; segment; band]."""
        model, rows = self.model, self.time_rows[segments]
        shares = model.profiles[model.profile_of[segments]]
        of_km = shares * self.speed_factors[rows]
        of_km /= np.maximum(of_km.sum(axis=1, keepdims=True), TINY)
        parts = ((model.by_segment, shares), (self.km, of_km), (self.rest, self.rest_shares[rows]))
        return np.array([totals[segments, None] * each for totals, each in parts])

    def by_band(self, labels: np.ndarray, size: int) -> np.ndarray:
        """The same, added up under each of `labels`. A segment with −1 is in no sum."""
        sums, chosen = np.zeros((3, size, self.rest_shares.shape[1])), np.flatnonzero(labels >= 0)
        chosen = chosen[np.argsort(labels[chosen], kind="stable")]
        for part in np.array_split(chosen, len(chosen) * sums.shape[2] // 1_000_000 + 1) if chosen.size else ():
            found, starts = np.unique(labels[part], return_index=True)
            sums[:, found] += np.add.reduceat(self.in_bands(part), starts, axis=1)
        return sums

    def sums(self, rows: np.ndarray) -> tuple[Sums, np.ndarray, np.ndarray]:
        """Over the period, where each group is in one of `rows` or in −1; and the rest, with its variance."""
        counts, found, size = self.model.counts, self.groups, int(rows.max()) + 1

        def add(values: np.ndarray) -> np.ndarray:
            return np.bincount(rows + 1, values, size + 1)[1:]

        factors, noisy, middle, top = counts.factors, found.table.values, found.middle, tuning.TOP_SPEED
        minutes, km = (add(np.bincount(self.model.measured.groups, each)) for each in (self.model.by_segment, self.km))
        speed, shared = HOUR * km / np.maximum(minutes, TINY), add(counts.shared) + TINY
        noise, of_top = add(found.table.variance * factors**2), add((found.top.sd * factors) ** 2)
        noisy_minutes = add((noisy[1] + noisy[2] + found.top.mean) * factors)
        noisy_km = add((middle * noisy[2] + top * found.top.mean) * factors) / HOUR
        lone, added = add(counts.excess.mean), km * (1 - add(counts.shared / factors) / shared)
        km_noise = (middle**2 * noise + top**2 * of_top + speed**2 * add(counts.excess.sd**2)) / HOUR**2
        of_km = measured_variance(noisy_km - shared * speed / HOUR, km_noise, added)
        speed_noise = (speed**2 + (middle - speed) ** 2) * noise + (top - speed) ** 2 * of_top
        of_speed = np.maximum(speed_noise, (HOUR * noisy_km - speed * noisy_minutes) ** 2) / shared**2
        unseen = (tuning.LONE_SPREAD * (lone * speed / HOUR + added / MARGIN_PER_SD)) ** 2
        sums = Sums(minutes, km, of_km + unseen, of_speed + unseen * (HOUR / np.maximum(minutes, TINY)) ** 2)
        rest = add(found.rest.mean * factors)
        of_rest = np.maximum(add((found.rest.sd * factors) ** 2), noise) + (rest - add(found.rest.mean)) ** 2
        return sums.with_chance(self.pace), rest, of_rest

    def totals_by_band(self) -> tuple[Sums, np.ndarray, np.ndarray]:
        """The same for the whole network in each band. A row that is far under the noise is taken as unmeasured."""
        table, factor = self.by_time, self.model.measured.correction.factor
        minutes, km, rest = self.by_band(self.time_rows, len(table.tops)) / factor

        def variance(surplus: np.ndarray, noise: np.ndarray | float, amounts: np.ndarray) -> np.ndarray:
            unseen = np.maximum(amounts, amounts.mean(axis=1, keepdims=True)) ** 2
            moved, noise = (surplus * (noise < unseen)).sum(axis=0), np.minimum(noise, unseen).sum(axis=0)
            return measured_variance(factor * moved, factor**2 * noise, (factor - 1) * amounts.sum(axis=0))

        own, own_noise = table.surplus(HOUR * km / (minutes + TINY))
        in_all = factor * minutes.sum(axis=0)
        of_speed = variance(own, own_noise, tuning.ROW_SPREAD * km) * (HOUR / (in_all + TINY)) ** 2
        sums = Sums(in_all, factor * km.sum(axis=0), variance(table.km - km, table.km_noise, km), of_speed)
        of_rest = variance(table.table.values[0] - rest, table.table.variance, rest)
        return sums.with_chance(self.pace), factor * rest.sum(axis=0), of_rest
