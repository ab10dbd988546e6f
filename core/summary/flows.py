"""The trips of a model from each of the user's zones to each other."""

from dataclasses import replace

import numpy as np
import shapely
from scipy import sparse

from ..errors import InputError
from ..geo.flows import flow_lines
from ..publishing.listing import joined
from ..publishing.published import PublishedRelease
from ..result import Layer
from ..views.sum_error import SumError
from .change import change_of
from .columns import columns
from .comparing import Comparison
from .estimates import Estimates, Sums
from .zones import Zones


def flow_layer(
    later: PublishedRelease, measures: dict[str, Estimates], comparison: Comparison | None, zones: Zones
) -> Layer:
    """For the whole period. Flows within one zone have no line."""
    if zones.noun != "zone":
        raise InputError("OUTPUT_OD has the flows between your ZONES. Set ZONES, or skip OUTPUT_OD.")
    own = _Flows(later, list(measures.values()), zones.shares[0], "INPUT")
    measure, pairs, before = replace(own.ends[0].measure, prefix=None), own.trips.nonzero(), None
    if comparison:
        other = _Flows(comparison.release, list(comparison.estimates.values()), zones.shares[1], "EARLIER")
        pairs = (own.trips + other.trips).nonzero()
        before = other.sums(*pairs).times(comparison.factors[measure.name])
    now = own.sums(*pairs)
    found = columns(measure, now, change_of([before, now]) if before else None, together=len(pairs[0]))
    # With two releases, their mean decides. To select by one of them would look like change.
    spare = found["noisy_count"] - found["margin95"] + (found["earlier"] - found["earlier_margin95"] if before else 0)
    clear = np.flatnonzero(spare >= 0)
    origins, destinations, ids = pairs[0][clear], pairs[1][clear], zones.layer.table.iloc[:, 0]
    ends = {"origin": ids.array.take(origins), "destination": ids.array.take(destinations)}
    xy = shapely.bounds(shapely.point_on_surface(np.asarray(zones.layer.geometry)))[:, :2]
    lines = np.where(
        origins == destinations, np.array(None), flow_lines(xy[origins], xy[destinations], zones.layer.crs)
    )
    table = joined(ends, {name: values[clear] for name, values in found.items()})
    return Layer(table, lines, zones.layer.crs, dimensions=1)


class _Flows:
    """`ends` are the estimates of the origins and of the destinations. `trips` is [zone, zone]."""

    def __init__(self, release: PublishedRelease, ends: list[Estimates], shares: sparse.csr_matrix, name: str) -> None:
        error, fields = ends[0].measure.flow_error, [each.measure.model for each in ends if each.measure.model]
        if error is None or len(fields) < 2 or "model" not in release.layers:
            raise InputError(
                f"{name} has no model of trips with their destinations, so it has no flows. Skip OUTPUT_OD."
            )
        model, size = release.layers["model"].table, len(release.places) + 1
        rows = tuple(release.rows_of(model[place]) for place, _ in fields)
        trips = sparse.coo_matrix((model[fields[0][1]].to_numpy(float), rows), (size, size)).tocsr()
        self.shares = sparse.hstack([shares, sparse.csr_matrix((shares.shape[0], 1))], "csr")
        self.ends, self.error, self.trips = ends, SumError(**error), (self.shares @ trips @ self.shares.T).tocsr()

    def sums(self, origins: np.ndarray, destinations: np.ndarray) -> Sums:
        trips = np.asarray(self.trips[origins, destinations]).ravel() if len(origins) else np.zeros(0)
        places = self.shares @ np.ones(self.shares.shape[1])
        leaving, arriving = (end.unseen(self.shares, self.error) for end in self.ends)
        variances = self.error.variance(trips + 1, places[origins] * places[destinations])
        return Sums(trips, variances, variances).widened(np.minimum(leaving[origins], arriving[destinations]))
