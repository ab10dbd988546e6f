"""Lines that show flows between places."""

import numpy as np
import shapely

from .projection import unwrapped

_VERTICES = 9
_BEND = 0.12  # the bulge, as a share of the length


def flow_lines(origins: np.ndarray, destinations: np.ndarray, crs: str | None = None) -> np.ndarray:
    """Arcs between points [n, 2]. Each bends to its right, so that A to B does not hide B to A.

    Given the `crs`, a line across the antimeridian takes the short way. An unknown end gives None.
    """
    lines = np.full(len(origins), None, object)
    known = np.isfinite(origins + destinations).all(axis=1)
    if known.any():
        ends = shapely.linestrings(np.stack([origins[known], destinations[known]], axis=1))
        start, end = shapely.get_coordinates(unwrapped(ends, crs) if crs else ends).reshape(-1, 2, 1, 2).swapaxes(0, 1)
        share = np.linspace(0, 1, _VERTICES)[:, None]
        right = (end - start)[..., ::-1] * (1, -1)
        lines[known] = shapely.linestrings(start + (end - start) * share + right * 4 * _BEND * share * (1 - share))
    return lines
