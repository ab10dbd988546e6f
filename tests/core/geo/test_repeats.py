import numpy as np
import pandas as pd
import pytest
import shapely

from support.zones import detailed_zones
from transit_privacy.core.geo.repeats import place_fields, with_simple_repeats
from transit_privacy.core.result import Layer


def by_time(shapes, times, **ids):
    rows = np.repeat(np.arange(len(shapes)), times)
    places = Layer(pd.DataFrame(ids or {"id": range(len(shapes))}), shapes, "EPSG:4326").take(rows)
    places.table["time"] = np.arange(len(rows)) % times
    return places


def test_only_costly_repeats_are_told():
    zones = detailed_zones(4, 2000)
    assert place_fields(by_time(zones, 100)) == ["id"]
    assert place_fields(by_time(zones, 100, route=["a", "a", None, None], link=[1, 2, 1, 2])) == ["route", "link"]
    assert place_fields(by_time(zones, 2)) == []
    assert place_fields(by_time(detailed_zones(4, 100_000), 1)) == []
    assert place_fields(by_time(shapely.box(np.arange(4), 0, 9, 9), 50_000)) == []


@pytest.mark.parametrize("outline", [lambda zones: zones, shapely.get_exterior_ring])
def test_repeats_are_small_and_near_their_shape_and_the_first_is_exact(outline):
    shapes = shapely.from_wkb(shapely.to_wkb(outline(detailed_zones(4, 2000))))
    layer = by_time(shapes, 10_000)
    simple = with_simple_repeats(layer, ["id"]).geometry.reshape(4, -1)
    assert simple[:, 0].tolist() == shapes.tolist() == layer.geometry[1::10_000].tolist()
    assert shapely.get_num_coordinates(simple[:, 1:]).max() <= 32
    width = np.ptp(shapely.bounds(shapes[0])[::2])
    assert shapely.hausdorff_distance(simple[:, 1], shapes).max() < 0.1 * width
