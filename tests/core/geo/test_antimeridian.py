import numpy as np
import pytest
import shapely

from transit_privacy.core.geo.antimeridian import cut_at_180

SQUARE = "MULTIPOLYGON (((179 0, 180 0, 180 2, 179 2, 179 0)), ((-180 0, -179 0, -179 2, -180 2, -180 0)))"


def cut(text):
    return cut_at_180(np.array([shapely.from_wkt(text), None]))[0]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("LINESTRING (179 0, -179 2)", "MULTILINESTRING ((179 0, 180 1), (-180 1, -179 2))"),
        ("LINESTRING (-179 2, 179 0)", "MULTILINESTRING ((-179 2, -180 1), (180 1, 179 0))"),
        ("LINESTRING (179 0, 181 2)", "MULTILINESTRING ((179 0, 180 1), (-180 1, -179 2))"),
        ("LINESTRING (179 0, -180 1)", "LINESTRING (179 0, 180 1)"),
        ("LINESTRING (181 0, 182 1)", "LINESTRING (-179 0, -178 1)"),
        ("POINT (181 5)", "POINT (-179 5)"),
        ("POLYGON ((179 0, -179 0, -179 2, 179 2, 179 0))", SQUARE),
    ],
)
def test_a_shape_across_180_is_cut_there(given, expected):
    found, expected = cut(given), shapely.from_wkt(expected)
    assert found.equals(expected)
    if "LINE" in given:
        assert shapely.get_coordinates(shapely.get_parts(found)[0]).tolist() in [
            shapely.get_coordinates(part).tolist() for part in shapely.get_parts(expected)
        ]


@pytest.mark.parametrize(
    "text",
    [
        SQUARE,
        "LINESTRING (-100 0, 0 0, 100 0)",
        "LINESTRING (180 0, 180 1)",
        "POLYGON ((0 80, 120 81, -120 82, 0 80))",
        "POLYGON ((-180 -90, 180 -90, 180 90, -180 90, -180 -90))",
    ],
)
def test_other_shapes_stay(text):
    assert cut(text).equals(shapely.from_wkt(text))


def test_a_hole_stays_on_its_side():
    hole = "(-179.75 0.5, -179.25 0.5, -179.25 1.5, -179.75 1.5, -179.75 0.5)"
    assert cut(f"POLYGON ((179 0, -179 0, -179 2, 179 2, 179 0), {hole})").area == 3.5


def test_a_polygon_keeps_its_area_whatever_its_decimals():
    circles = shapely.buffer(shapely.points(180 + np.random.default_rng(1).uniform(-0.05, 0.05, 200), -16), 0.1)
    wrapped = shapely.transform(circles, lambda xy: xy - np.outer(xy[:, 0] > 180, (360, 0)))
    assert shapely.area(cut_at_180(wrapped)) == pytest.approx(shapely.area(circles))
