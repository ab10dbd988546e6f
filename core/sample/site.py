"""Where the sample city lies: in mid-Atlantic, so no real data can pass for it and escape the ledger."""

import numpy as np
import shapely

from ..errors import InputError
from ..geo.projection import WGS84, transform
from ..result import Layer

LONGITUDE, LATITUDE = -39.0, 30.0
_REACH = 1.0  # degrees


def is_sample(places: Layer) -> bool:
    """Whether a public list of stops or cells lies wholly in the sample city."""
    if places.geometry is None or places.crs is None or shapely.is_missing(places.geometry).all():
        return False
    try:
        corners = transform(shapely.total_bounds(places.geometry).reshape(2, 2), places.crs, WGS84)
    except InputError:  # a local grid that is tied to no place on Earth
        return False
    return bool((np.abs(corners - (LONGITUDE, LATITUDE)) < _REACH).all())
