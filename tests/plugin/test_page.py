"""A package's page, in a real browser."""

import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import geopandas
import pandas as pd
import pytest
import shapely

from support.browser import DOWN, ENTER, RIGHT, chromium, is_installed
from support.examples import examples
from support.qgis import rows, run
from transit_privacy.plugin.packaging.explorer import has_library

pytestmark = pytest.mark.skipif(
    not (is_installed() and has_library()), reason="needs chromium and chromedriver on PATH, and Leaflet from npm"
)
HOSTILE = "</script><img src=x onerror=alert(1)> Gare"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as found:
        yield found


@pytest.fixture(scope="module")
def tiles():
    """The address of a tile server of the test's own, and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{{z}}/{{x}}/{{y}}.png", asked
        server.shutdown()


@pytest.fixture(scope="module")
def stops_page(provider, tiles, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stops")
    table = {"id": list("abcd"), "name": [HOSTILE, "Hôpital", "Quiet Lane", "Market"], "n": [5000, 900, 0, 901]}
    pd.DataFrame(table | {"lon": [4.1, 4.11, 4.111, 4.12], "lat": 45}).to_csv(folder / "stops.csv", index=False)
    street = shapely.linestrings([[[4.1, 45.001], [4.12, 45.001]]])
    geopandas.GeoDataFrame({"name": [f"Rue {HOSTILE}"]}, geometry=street, crs=4326).to_file(folder / "streets.gpkg")
    values = {"INPUT": folder / "stops.csv", "COUNT_FIELDS": "n", "ID_FIELD": "id", "LEDGER": folder / "ledger.sqlite"}
    output = run("privatizestopcounts", **values, EPSILON=3, OUTPUT=folder / "out.gpkg")["OUTPUT"]
    more = {"CONTEXT": [str(folder / "streets.gpkg")], "BASE_MAP": tiles[0], "BASE_MAP_CREDIT": HOSTILE}
    return Path(run("packagerelease", INPUT=output, **more, OUTPUT=folder / "package")["PAGE"]), rows(output)


def test_a_visitor_on_a_phone_finds_a_stop_and_its_area_by_keyboard(browser, stops_page):
    page, released = stops_page
    browser.open(page, width=390)
    browser.search("hopital")
    assert f"Hôpital\nid b\nAbout {released['noisy_count'][1]:.0f} passengers" in browser.text("#details")
    assert "very likely between" in browser.text("#details")
    browser.search("quiet")
    assert "Withheld" in browser.text("#details")
    browser.type("#details button", ENTER)
    assert re.match(r"Around .*About [\d,]+ passengers", browser.text("#details"), re.S)
    assert browser.run("return document.documentElement.scrollWidth") == 390


def test_a_click_on_the_map_gives_the_figure_and_names_stay_text(browser, stops_page):
    browser.open(stops_page[0])
    browser.search("rue gare")
    browser.search("market")
    browser.type("#choose-Layer", DOWN + "\ue013")  # to the next layer and back, which forgets the place
    assert "Market" not in browser.text("#details")
    browser.click("#canvas")  # in its middle, where the search left the stop
    assert browser.text("#details h3") == "Market"
    browser.search("gare")
    assert browser.text("#details h3") == HOSTILE
    assert (browser.run("return document.querySelectorAll('img[src=x]').length"), browser.errors()) == (0, [])


def test_nothing_is_asked_of_a_server_until_the_visitor_asks(browser, stops_page, tiles):
    browser.open(stops_page[0])
    browser.search("market")
    assert [url for url in browser.requests() if not url.startswith(("file:", "data:"))] == tiles[1] == []
    browser.click("#base input")
    browser.picture()
    assert any(url.startswith("http://127.0.0.1") for url in browser.requests())
    assert HOSTILE in browser.text(".leaflet-control-attribution")


def test_without_scripts_it_has_pictures_and_the_same_table(browser, stops_page):
    browser.open(stops_page[0])
    live = browser.rows("#ranking")
    assert not browser.text("#pictures")
    browser.open(stops_page[0], scripts=False)
    assert not browser.text("#explorer")
    assert all(" ".join(row) in browser.text("#pictures table") for row in live)
    assert (len(live), live[1][:2]) == (4, ["1", HOSTILE])


def test_a_series_gives_its_latest_count_the_latest_period(browser, provider, tmp_path):
    table = {"id": list("ab"), "name": ["Gare", "Market"], "n": [5000, 900], "lon": [4.1, 4.12], "lat": [45, 45.01]}
    pd.DataFrame(table).to_csv(tmp_path / "stops.csv", index=False)
    values = {"INPUT": tmp_path / "stops.csv", "COUNT_FIELDS": "n", "ID_FIELD": "id", "LEDGER": tmp_path / "l.sqlite"}
    periods = [
        {"START": f"2026-0{n}-01", "END": f"2026-0{n + 1}-01", "OUTPUT": tmp_path / f"{n}.gpkg"} for n in (1, 2, 3)
    ]
    *earlier, latest = (run("privatizestopcounts", **values, **period)["OUTPUT"] for period in periods)
    trend = run("summarizerelease", INPUT=latest, SERIES=earlier, OUTPUT=tmp_path / "trend.gpkg")["OUTPUT"]
    browser.open(Path(run("packagerelease", INPUT=trend, OUTPUT=tmp_path / "package")["PAGE"]))
    browser.search("gare")
    assert re.search(r"1 January to 31 March 2026\nTrend.*, 1 to 31 March 2026: ", browser.text("#details"), re.S)
    browser.type("#choose-Figure", DOWN)
    assert re.search(r"1 to 31 March 2026\n.*About .*Trend, 1 January to 31 March", browser.text("#details"), re.S)
    assert browser.text("#time-label") == "1 to 31 March 2026"
    assert "1 to 31 March 2026" in browser.text("#ranking-title")


@pytest.fixture(scope="module")
def loads_page(city, tmp_path_factory):
    folder = tmp_path_factory.mktemp("loads")
    results = run("privatizeloads", **examples(city)["privatizeloads"], OUTPUT=folder / "loads.gpkg")
    return Path(run("packagerelease", INPUT=results["OUTPUT"], OUTPUT=folder / "package")["PAGE"]), results


def test_a_stop_is_found_once_and_adds_up_its_routes(browser, loads_page):
    stops = rows(loads_page[1]["OUTPUT_STOPS"])
    calls = stops[stops["stop_id"] == stops["stop_id"].mode()[0]]
    browser.open(loads_page[0], width=390)
    browser.type("#search", f"stop_id {calls['stop_id'].iloc[0]}")
    assert len(calls) > 1 == browser.text("#found").splitlines().count(calls["stop_name"].iloc[0])
    browser.type("#search", ENTER)
    total, margin = calls["boardings"].sum(), calls["boardings_margin95"].sum()
    assert re.search(f"All routes.*\nAbout {total:,} boardings\n.* and {total + margin:,.0f}", browser.text("#details"))
    browser.run("document.querySelector('.chart figcaption span').append(' Avenida'.repeat(20))")
    assert browser.run("return document.documentElement.scrollWidth") == 390


def test_a_route_leads_to_its_fullest_link_and_its_hours(browser, loads_page):
    browser.open(loads_page[0])
    table = rows(loads_page[1]["OUTPUT"])
    route = table[table["route_name"] == table["route_name"].iloc[-1]]
    browser.search(f"route {route['route_name'].iloc[0]}")
    assert f"{route['passengers'].max():,} ±" in browser.text("#details li")
    browser.click("#details li button")
    assert "Passengers by time" in browser.text("#details")
    browser.type("#slider", RIGHT)
    assert re.search(r"route .*, \d\d:00 to .*passengers an hour", browser.text("#ranking-title"))
    assert browser.errors() == []


def test_a_figure_that_may_be_zero_has_its_own_entry_in_the_legend(browser, city, tmp_path):
    results = run("privatizeloads", **examples(city)["privatizeloads"], EPSILON=0.05, OUTPUT=tmp_path / "loads.gpkg")
    links = rows(results["OUTPUT"])
    assert (links["passengers"] <= links["margin95"]).any()
    browser.open(Path(run("packagerelease", INPUT=results["OUTPUT"], OUTPUT=tmp_path / "package")["PAGE"]))
    assert "May be zero" in browser.text("#legend")
    assert browser.errors() == []
