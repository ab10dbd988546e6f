"""The public error model of a release: how far a sum of its model's rows may be from the truth."""

from dataclasses import asdict, dataclass

import numpy as np

MEAN_ERROR_PER_SD = 0.8  # of a normal law, which sums follow
_SIZES = np.array([step * 10**power for power in range(10) for step in (1, 2, 3, 5)], np.int64)


@dataclass(frozen=True)
class SumError:
    """The variance of a sum S over k places is

        per_place × k + per_count × S + unevenness² × S × min(S, resolution) + (relative × S)².

    The third term is for sums that cut through what was measured: `resolution` is the size of a measured cell.
    Where the errors of `together` places go one way, the first term is multiplied by k ÷ together up to that size.
    `unseen` is the size of a crowd that the release could miss in such a sum. The variance does not cover it.
    """

    per_place: float = 0.0
    per_count: float = 0.0
    unevenness: float = 0.0
    resolution: float = 0.0
    relative: float = 0.0
    together: float = 1.0
    unseen: float | None = None

    def variance(self, sums: np.ndarray, places: float | np.ndarray, repeats: float | np.ndarray = 1) -> np.ndarray:
        """`repeats` is how many measured cells err in the same way within themselves."""
        sums = np.asarray(sums, float)
        within = self.unevenness**2 * sums * np.minimum(sums, self.resolution * repeats)
        shared = np.minimum(places / self.together, 1) if self.together > 1 else 1
        return self.per_place * places * shared + self.per_count * sums + within + (self.relative * sums) ** 2

    def trusted_size(self, mean_error: float, count_per_place: float, total: float) -> int | None:
        """The round size from which sums are off by this share or less on average. None if `total` is too small."""
        sizes = _SIZES[total >= _SIZES]
        errors = MEAN_ERROR_PER_SD * np.sqrt(self.variance(sizes, np.maximum(sizes / max(count_per_place, 1e-9), 1)))
        good = sizes[errors <= mean_error * sizes]
        return int(good[0]) if good.size else None

    def to_dict(self) -> dict[str, float]:
        """For a statement's facts. `SumError(**fact)` reads it back."""
        terms = {name: float(f"{value:.3g}") for name, value in asdict(self).items() if value is not None}
        return {name: value for name, value in terms.items() if name != "together" or value > 1}
