"""Route loads through QGIS: the map, the files, a package, and a second period."""

import zipfile

import pandas as pd
import pytest
from qgis.PyQt.QtXml import QDomDocument

from support.examples import examples
from support.qgis import legend, reopen, rows, run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("loads")


@pytest.fixture(scope="module")
def first(city, folder):
    given = {"DESTINATION_FIELD": "tap_off_stop", "START": "2026-03-02", "END": "2026-03-04", "EPSILON": 4}
    outputs = {"OUTPUT": folder / "first.gpkg", "OUTPUT_GTFS_RIDE": folder / "ride.zip"}
    return run("privatizeloads", **examples(city)["privatizeloads"], **given, **outputs)


def test_the_map_has_wider_lines_for_higher_loads_each_to_one_side(first):
    layer = reopen(first["OUTPUT"])
    lines = [rule.symbol().symbolLayers()[-1] for rule in layer.renderer().rootRule().children()]
    widths = [line.width() for line in lines]
    assert len(set(widths)) > 3 and widths in (sorted(widths), sorted(widths, reverse=True))
    assert all(line.offset() > line.width() / 2 for line in lines)
    assert reopen(first["OUTPUT_BANDS"]).temporalProperties().isActive()


def test_the_gtfs_ride_files_have_the_published_total(first):
    with zipfile.ZipFile(first["OUTPUT_GTFS_RIDE"]) as archive:
        assert pd.read_csv(archive.open("ridership.txt"))["total_boardings"][0] == first["TOTAL"]


def test_a_package_has_a_load_profile_of_each_route(first, folder):
    run("packagerelease", INPUT=first["OUTPUT"], OUTPUT=folder / "package")
    page = next((folder / "package").rglob("index.html")).read_text(encoding="utf-8")
    assert all(f"Load profile of route {name}" in page for name in rows(first["OUTPUT_ROUTES"])["route_name"])


def test_a_second_period_is_made_and_compared(city, first, folder):
    period = {"START": "2026-03-04", "END": "2026-03-06", "OUTPUT": folder / "second.gpkg"}
    second = run("privatizeloads", INPUT=city["OUTPUT_TAPS"], SAME_AS=first["OUTPUT"], **period)
    assert second["EPSILON_SPENT"] == 4
    classes = [[label for label in legend(each["OUTPUT"]) if " – " in label] for each in (first, second)]
    assert classes[0] == classes[1]
    both = {"INPUT": second["OUTPUT"], "EARLIER": first["OUTPUT"]}
    change = run("summarizerelease", **both, ZONES=city["OUTPUT_ZONES"], TIME_BAND=360)
    assert rows(change["OUTPUT_TOTALS"])["passenger_km"][:4].sum() == pytest.approx(second["PASSENGER_KM"], rel=0.001)
    assert len(rows(run("summarizerelease", **both)["OUTPUT"])) == len(rows(second["OUTPUT"]))


def test_a_label_points_at_the_busiest_link(first):
    links, layer = rows(first["OUTPUT"]), reopen(first["OUTPUT"])
    rule = layer.labeling().rootRule().children()[0]
    labelled = layer.getFeatures(rule.filterExpression().replace("@map_scale", "1000000"))
    assert layer.labelsEnabled()
    assert max(link["passengers"] for link in labelled) == links["passengers"].max() == first["PEAK_PASSENGERS"]


@pytest.fixture(scope="module")
def noisy(city, folder):
    given = {"START": "2026-03-06", "END": "2026-03-07", "EPSILON": 0.1, "OUTPUT": folder / "noisy.gpkg"}
    return run("privatizeloads", **examples(city)["privatizeloads"], **given)


def test_a_load_that_may_be_zero_is_grey_in_every_style(noisy):
    layer, links = reopen(noisy["OUTPUT"]), rows(noisy["OUTPUT"])
    doubtful = (links["passengers"] <= links["margin95"]).sum()
    _, ids, names, *_ = layer.listStylesInDatabase()
    assert doubtful and any(name.endswith("Passengers in a vehicle") for name in names)
    for style in ids:
        document = QDomDocument()
        document.setContent(layer.getStyleFromDatabase(style)[0])
        assert layer.importNamedStyle(document)[0]
        *coloured, grey = layer.renderer().rootRule().children()
        assert grey.label().startswith("May be zero")
        assert len(list(layer.getFeatures(grey.filterExpression()))) == doubtful
        shown = [link for rule in coloured for link in layer.getFeatures(rule.filterExpression())]
        assert all(link["passengers"] > link["margin95"] for link in shown)


def test_the_loads_by_time_open_on_the_interval_with_the_most_boardings(first):
    bands = rows(first["OUTPUT_TOTALS"])[1:]
    peaks = bands["band"][bands["boardings"] == bands["boardings"].max()]
    assert legend(first["OUTPUT_BANDS"])[0].split()[2] in set(peaks)
