"""Zones with as many vertices as surveyed boundaries have."""

import numpy as np
import shapely


def zone_centres(count):
    side = int(np.ceil(count**0.5))
    return np.column_stack(np.divmod(np.arange(count), side)) * 0.01 + [4, 45]


def detailed_zones(count, vertices):
    """In degrees. They do not touch, and each holds its centre."""
    turn = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    radius = 0.004 + 0.0005 * np.sin(5 * turn) + 0.0001 * np.sin(97 * turn)
    ring = radius[:, None] * np.column_stack([np.cos(turn), np.sin(turn)])
    return shapely.polygons(zone_centres(count)[:, None] + ring)
