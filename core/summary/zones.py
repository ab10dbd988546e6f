"""What a summary has a row for: the user's zones, or else the release's own areas or streets."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import shapely
from scipy import sparse

from ..errors import InputError
from ..geo.projection import metric_crs, reproject
from ..publishing.published import PublishedRelease
from ..reading.place_list import Places, geometry_of, read_zones
from ..reading.table import Table
from ..result import Layer
from ..views.matching import Match
from ..views.outlines import square_kilometres
from .estimates import indicator

_SLIVER = 1e-3  # of a place's length or area
_CORRIDOR = 25.0  # metres to each side of a line
_ALONG = 0.8  # of a road's length there, by which it must advance along the line


@dataclass(frozen=True)
class Zones:
    """`shares` has a matrix [zone, place] for each release: how much of each place lies in each zone."""

    layer: Layer
    noun: str
    shares: list[sparse.csr_matrix]
    has_rest: bool = False  # the last row holds all the roads that the others lack

    def __str__(self) -> str:
        return f"{len(self.layer.table) - self.has_rest:,} {self.noun}s"

    @property
    def overlap(self) -> bool:
        return bool(self.shares[0].sum(axis=0).max() > 1.01)

    def with_totals(self, release: int) -> sparse.csr_matrix:
        """With a column for unknown places, and two more rows: everything, and what lies in no zone."""
        shares = self.shares[release]
        shares = sparse.hstack([shares, sparse.csr_matrix((shares.shape[0], 1))], "csr")
        outside = np.maximum(1 - np.asarray(shares.sum(axis=0)), 0).round(6)
        return sparse.vstack([shares, np.ones(outside.shape), outside], "csr")


def users_zones(table: Table, id_field: str | None, releases: list[PublishedRelease]) -> Zones:
    """Zones may overlap, as catchments do. Each then counts all that lies in it."""
    layer = read_zones(table, id_field, or_lines=True).layer
    shapes, crs = geometry_of(layer)
    if layer.dimensions == 1:
        return _corridors(layer, releases)
    shapes = shapely.make_valid(np.where(shapely.get_dimensions(shapes) == 2, shapes, np.array(None)))
    shares = [_shares(shapes, crs, release.places) for release in releases]
    return Zones(replace(layer, table=layer.table.assign(km2=square_kilometres(shapes, crs))), "zone", shares)


def _corridors(layer: Layer, releases: list[PublishedRelease]) -> Zones:
    """A line stands for the places beside it. A road that only crosses it is no part of it."""
    shapes, crs = geometry_of(layer)
    metric = metric_crs(shapes, crs)
    lines = reproject(np.where(shapely.get_dimensions(shapes) == 1, shapes, np.array(None)), crs, metric)
    bands, found = shapely.buffer(lines, _CORRIDOR, cap_style="flat"), []
    for release in releases:
        shares, (places, own_crs) = _shares(bands, metric, release.places).tocoo(), geometry_of(release.places.layer)
        inside = shapely.intersection(bands[shares.row], reproject(places[shares.col], own_crs, metric))
        points, part = shapely.get_coordinates(inside, return_index=True)
        along = pd.Series(shapely.line_locate_point(lines[shares.row[part]], shapely.points(points))).groupby(part)
        passed = (along.max() - along.min()).reindex(range(len(inside)), fill_value=0).to_numpy()
        shares.data *= (shapely.get_dimensions(inside) != 1) | (passed >= _ALONG * shapely.length(inside))
        shares.eliminate_zeros()
        found.append(shares.tocsr())
    return Zones(
        replace(layer, table=layer.table.assign(length_km=(shapely.length(lines) / 1000).round(3))), "zone", found
    )


def own_zones(release: PublishedRelease, *earlier: Match) -> Zones:
    """The release's areas or streets, or its places if it has none. `earlier` find other releases' places in it."""
    places, has_rest = release.places, not release.schema.all_grouped
    found = (release.groups_in(key) for key in release.schema.groups)
    groups = next((each for each in found if each and len(each.ids)), release.groups)
    if groups is None:
        layer = replace(places.layer, table=places.ids.to_frame())
        noun, labels = places.noun, np.arange(len(places))
    else:
        kept = [name for name in ("area_id", "street_id", "name", "km2", "length_km") if name in groups.layer.table]
        layer = replace(groups.layer, table=groups.layer.table[kept])
        noun, labels = "street" if "street_id" in kept else "area", groups.of_place
    labelled = [labels, *(each.labels(labels, nearest=groups is not None and not has_rest) for each in earlier)]
    if has_rest:
        labelled, layer = [each % (len(layer.table) + 1) for each in labelled], _with_row_for_the_rest(layer)
    return Zones(layer, noun, [indicator(each, len(layer.table)) for each in labelled], has_rest)


def _with_row_for_the_rest(layer: Layer) -> Layer:
    """It has no id and no shape."""
    table = layer.table.astype({layer.table.columns[0]: "Int64"}).reindex(range(len(layer.table) + 1))
    return replace(layer, table=table, geometry=None if layer.geometry is None else np.append(layer.geometry, [None]))


def _shares(zones: np.ndarray, crs: str, places: Places) -> sparse.csr_matrix:
    """A line or a polygon that a boundary cuts is shared by length or by area."""
    if places.layer.geometry is None or places.layer.crs is None:
        raise InputError(f"The release's {places.noun}s have no positions, so they cannot be put in ZONES.")
    metric = metric_crs(places.layer.geometry, places.layer.crs)
    same = crs == places.layer.crs  # then a place that is on a boundary stays on it
    shapes = places.layer.geometry if same else reproject(places.layer.geometry, places.layer.crs, metric)
    zones = zones if same else _finite(reproject(shapely.segmentize(zones, _edge_length(zones)), crs, metric))
    shapes = _finite(shapes)
    shapely.prepare(zones)
    zone, place = shapely.STRtree(shapes).query(zones, predicate="intersects")
    shares = np.ones(len(zone))
    edge = np.flatnonzero(~shapely.contains_properly(zones[zone], shapes[place]))
    parts = shapely.intersection(zones[zone[edge]], shapes[place[edge]])
    kinds = shapely.get_dimensions(shapes[place[edge]])
    part, whole = (np.where(kinds == 2, shapely.area(of), shapely.length(of)) for of in (parts, shapes[place[edge]]))
    shares[edge] = np.divide(part, whole, out=np.ones(len(edge)), where=whole > 0)
    # What lies on the common boundary of two zones is counted once: a stop in the first of them.
    points = edge[whole == 0]
    shares[np.delete(points, np.unique(place[points], return_index=True)[1])] = 0
    along = edge[(kinds == 1) & (shapely.length(shapely.intersection(parts, shapely.boundary(zones)[zone[edge]])) > 0)]
    shares[along] /= np.maximum(np.bincount(place[along], shares[along], len(shapes)), 1)[place[along]]
    shares = np.where(shares > 1 - _SLIVER, 1, shares)
    kept = shares > _SLIVER
    if not kept.any():
        raise InputError(f"No {places.noun} of the release lies in ZONES. Check both layers' CRS.")
    return sparse.coo_matrix((shares[kept], (zone[kept], place[kept])), (len(zones), len(shapes))).tocsr()


def _edge_length(zones: np.ndarray) -> np.ndarray:
    """Short enough for a straight boundary to keep its course in another CRS."""
    return np.nan_to_num(shapely.length(zones), nan=1.0) / 100 + 1e-9


def _finite(shapes: np.ndarray) -> np.ndarray:
    return shapely.make_valid(np.where(np.isfinite(shapely.bounds(shapes)).all(axis=1), shapes, np.array(None)))
