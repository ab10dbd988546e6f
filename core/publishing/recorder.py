"""Where a release is recorded. The sample city is not charged: it lies in mid-Atlantic, where no real data is."""

import numpy as np
import shapely

from ..errors import InputError
from ..geo.projection import WGS84, transform
from ..privacy.ledger import NO_LEDGER, Ledger, Recorder, Unrecorded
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


def recorder_for(ledger: Ledger | None, places: Layer | None) -> Recorder:
    """Where a release about the public list `places` is recorded."""
    if places is not None and is_sample(places):
        return Unrecorded("sample data is not charged")
    return ledger or NO_LEDGER
