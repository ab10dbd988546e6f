"""The one estimate that every release makes of its table [place, slot]. It gives any sum with its variance."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field

import numpy as np

from .correction import Correction
from .shrinkage import MARGIN_PER_SD
from .updating import TINY, summed


@dataclass(frozen=True)
class Figures:
    """Sums, and whether each may be `shown`. A sum that nothing has measured has an infinite variance."""

    values: np.ndarray
    variances: np.ndarray
    shown: np.ndarray

    @property
    def margins(self) -> np.ndarray:
        """Rounded up to a tenth. NaN where there is none."""
        margins = np.ceil(10 * MARGIN_PER_SD * np.sqrt(self.variances) - TINY**0.5) / 10
        return np.where(np.isfinite(margins), np.abs(margins), np.nan)

    def where(self, shown: np.ndarray) -> "Figures":
        return Figures(self.values, self.variances, shown)

    def share_shown(self, total: float | None = None) -> float:
        return float(self.values[self.shown].sum() / max(1, self.values.sum() if total is None else total))


@dataclass(frozen=True)
class Resolution:
    """What one table says of the slots. It measured the sums [row label, column label] with these `variances`.

    How a measured sum divides among its parts was not measured. A part of x is taken to have the variance
    (unevenness × x)² + per_count × x.
    """

    rows: np.ndarray
    columns: np.ndarray
    variances: np.ndarray
    unevenness: float
    per_count: float

    def of_sums(self, fitted: np.ndarray, groups: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each part: the variance that the table gives it, and the amount that the table left open."""
        width, slots = int(self.rows.max()) + 1, np.arange(fitted.shape[1])
        pieces, piece = np.unique(groups.astype(np.int64) * width + self.rows, return_inverse=True)
        table, (group, row) = summed(fitted + TINY, piece, slots), np.divmod(pieces, width)
        measured, asked = summed(table, row, self.columns), (group >= 0) & (group < len(parts))
        if not asked.any():
            return np.zeros(0), np.zeros(0)
        part, table, row = parts[group[asked]], table[asked], row[asked]
        # Each run of slots lies in one part and in one measured sum.
        starts = np.flatnonzero((np.diff(part, prepend=-1) != 0) | (np.diff(self.columns, prepend=-1) != 0))
        sums, part = np.add.reduceat(table.ravel(), starts), part.ravel()[starts]
        cells = row[starts // len(slots)], self.columns[starts % len(slots)]
        share, count = np.minimum(sums / measured[cells], 1), int(parts.max()) + 1
        return np.bincount(part, share**2 * self.variances[cells], count), np.bincount(part, sums * (1 - share), count)

    def within(self, unmeasured: np.ndarray) -> np.ndarray:
        return (self.unevenness * unmeasured) ** 2 + self.per_count * unmeasured


@dataclass(frozen=True)
class OwnCells:
    """Amounts that were measured apart from the rest, such as crowds. Each lies in one cell [row, column]."""

    rows: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    columns: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    values: np.ndarray = field(default_factory=lambda: np.zeros(0))
    variances: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def __add__(self, other: "OwnCells") -> "OwnCells":
        return OwnCells(*map(np.append, astuple(self), astuple(other)))

    def by_row(self, rows: int) -> np.ndarray:
        return np.bincount(self.rows, self.values, rows)

    def added_to(self, table: np.ndarray) -> np.ndarray:
        if len(self.rows):
            table = table.copy()
            np.add.at(table, (self.rows, self.columns), self.values)
        return table


@dataclass(frozen=True)
class Estimate:
    """`values` [row, slot] are what is published: `fitted` plus the `own` cells, after rounding.

    `variances` are those of each row's total, without the errors that rows have in common, which `correction` gives.
    Slots that are `absent` were not measured at all, such as the alightings of a mode that has no exits.
    """

    values: np.ndarray
    fitted: np.ndarray
    variances: np.ndarray
    correction: Correction
    resolutions: Sequence[Resolution] = ()  # the finest one comes last
    own: OwnCells = field(default_factory=OwnCells)
    absent: np.ndarray | None = None

    def sums(self, groups: np.ndarray, parts: np.ndarray) -> Figures:
        """The sum of each part. `groups` labels the rows, and `parts` [group, slot] numbers the parts across groups.

        A row whose label is −1, or past the last of these groups, is in no sum. Every group must have a row.
        Each sum is credited with the one table that says most about it.
        """
        count, inside = int(parts.max(initial=-1)) + 1, (groups >= 0) & (groups < len(parts))
        groups, slots = np.where(inside, groups, len(parts)), np.arange(self.values.shape[1])
        values, fitted = (summed(table, groups, slots)[: len(parts)] for table in (self.values, self.fitted))
        group, whole = np.zeros(count, np.int64), fitted.sum(axis=1) + TINY
        group[parts] = np.arange(len(parts))[:, None]
        values, fitted = (np.bincount(parts.ravel(), table.ravel(), count) for table in (values, fitted))

        # A group that holds nearly everything is the total, less the little that is outside it.
        of_rows = np.bincount(groups, self.variances)[: len(parts)]
        by_total = self.correction.kept.variance + np.maximum(self.variances.sum() - of_rows, 0)
        variances = np.minimum(of_rows, by_total)[group] * (fitted / whole[group]) ** 2
        split = np.bincount(group)[group] > 1
        if split.any():
            best = np.full(count, np.inf)
            for resolution in self.resolutions:
                measured, left = resolution.of_sums(self.fitted, groups, parts)
                of_places = variances * np.minimum(left / (fitted + TINY), 1)
                best = np.minimum(best, measured + resolution.within(left) + of_places)
            variances = np.where(split, best, variances)

        cells = inside[self.own.rows]
        part = parts[groups[self.own.rows[cells]], self.own.columns[cells]]
        own, of_own = (np.bincount(part, each[cells], count) for each in (self.own.values, self.own.variances))
        variances = variances + of_own + self.correction.shared_variance(fitted) + (values - fitted - own) ** 2
        if self.absent is not None:
            variances[np.bincount(parts[:, ~self.absent].ravel(), minlength=count) == 0] = np.inf
        if np.isinf(self.correction.total.variance):
            variances[:] = np.inf
        return Figures(values.astype(self.values.dtype), variances, np.isfinite(variances))

    def by_slot(self, groups: np.ndarray, count: int, labels: np.ndarray) -> Figures:
        """The sums of the first `count` groups, each cut by the same `labels` of the slots."""
        return self.sums(groups, labels + (int(labels.max()) + 1) * np.arange(count, dtype=np.int64)[:, None])
