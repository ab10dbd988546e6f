"""Summarize a release and SAME_AS, through files and dialogs."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from qgis.core import QgsProcessingException, QgsProject, QgsSettings
from qgis.PyQt import sip

from support.examples import examples
from support.qgis import Log, legend, reopen, rows, run
from support.summaries import city as grid
from support.summaries import quiet_counts, squares
from transit_privacy.core.packaging.field_texts import own_field_text

JANUARY = {"START": "2026-01-01", "END": "2026-02-01"}
FEBRUARY = {"START": "2026-02-01", "END": "2026-03-01"}


@pytest.fixture(scope="module")
def months(provider, tmp_path_factory):
    """A folder with two months of counts, of which the second is far busier, and January's release."""
    folder = tmp_path_factory.mktemp("months")
    for name, factor in (("january", 3), ("february", 31)):
        grid(factor * quiet_counts(400), label="A stop").to_csv(folder / f"{name}.csv", index=False)
    squares(10, 10).to_file(folder / "zones.gpkg")
    settings = {
        "COUNT_FIELDS": "n",
        "ID_FIELD": "stop_id",
        "KEEP_FIELDS": "label",
        "EPSILON": 0.5,
        "PUBLISHER": "Metro",
    }
    places = {"INPUT": folder / "january.csv", "OUTPUT": folder / "jan.gpkg", "LEDGER": folder / "team.sqlite"}
    run("privatizestopcounts", **places, **settings, **JANUARY)
    return folder


def february(months, log=None, **more):
    given = {"INPUT": months / "february.csv", "SAME_AS": months / "jan.gpkg", "LEDGER": None}
    return run("privatizestopcounts", log, **(given | FEBRUARY | more))


def test_a_second_month_to_a_packaged_map_of_change(months, tmp_path):
    log = Log()
    later = february(months, log, OUTPUT=tmp_path / "feb.gpkg")
    assert "EPSILON = 0.5" in log
    assert "LEDGER is empty, and was" in log
    assert list(rows(later["OUTPUT"]))[:2] == ["stop_id", "label"]
    assert rows(later["OUTPUT_AREAS"])["stop_ids"].equals(rows(months / "jan_areas.gpkg")["stop_ids"])
    assert legend(later["OUTPUT"])[:3] == legend(months / "jan.gpkg")[:3]
    assert legend(later["OUTPUT_AREAS"])[:5] == legend(months / "jan_areas.gpkg")[:5]
    copy = run("writerelease", INPUT=later["OUTPUT"], OUTPUT=tmp_path / "copy.shp")["OUTPUT"]
    assert legend(copy) == legend(later["OUTPUT"])

    both = {"EARLIER": months / "jan.gpkg", "ZONES": months / "zones.gpkg"}
    change = run("summarizerelease", INPUT=later["OUTPUT"], **both, OUTPUT=tmp_path / "change.gpkg")
    table = rows(change["OUTPUT"])
    assert (change["RISES"], change["FALLS"]) == (4, 0)
    assert legend(change["OUTPUT"])[0].startswith("All n: a rise")
    assert all(own_field_text("summarizerelease", "output", name, table.columns) for name in table)
    pd.testing.assert_frame_equal(rows(run("summarizerelease", INPUT=copy, **both)["OUTPUT"]), table)
    facts = json.loads(Path(change["STATEMENT"]).with_suffix(".json").read_text(encoding="utf-8"))
    assert (facts["publishable"], facts["publisher"], facts["earlier_epsilon"]) == (True, "Metro", 0.5)
    run("packagerelease", INPUT=change["OUTPUT"], OUTPUT=tmp_path / "package")
    assert (tmp_path / "package/datapackage.json").exists()


def test_on_another_computer_the_public_settings_are_taken_over(months, monkeypatch):
    monkeypatch.setattr("transit_privacy.plugin.series._KEY", "transit_privacy/elsewhere/{}")
    log = Log()
    later = february(months, log)
    QgsSettings().remove("transit_privacy/elsewhere")
    assert later["EPSILON_SPENT"] == 0.5
    assert list(rows(later["OUTPUT"]))[:2] == ["stop_id", "noisy_count"]
    assert "another computer" in log


@pytest.fixture
def dialog(provider, monkeypatch):
    """Opens an algorithm's dialog in a project that has these layers. Returns it, and a function that sets a value."""
    monkeypatch.setattr("processing.gui.ParametersPanel.iface", None)
    opened, algorithms = [], []

    def open_dialog(name, *files):
        QgsProject.instance().addMapLayers([reopen(file) for file in files])
        algorithm = provider.algorithm(name).create()
        opened.append(algorithm.createCustomParametersWidget(None))
        algorithms.append(algorithm)
        sip.transferto(algorithm, None)  # the dialog deletes it
        return opened[-1], lambda name, value: opened[-1]._set(name, value)

    yield open_dialog
    for each in opened:
        sip.delete(each)
    QgsProject.instance().clear()


def test_picking_the_earlier_release_fills_in_the_dialog(city, dialog, tmp_path):
    first = {"TIME_FIELD": "tap_on_time", "DESTINATION_FIELD": "tap_off_stop", "TIME_BAND": 180, "EPSILON": 2}
    first |= {"TARGET_ERROR": 0.2, "DATE_ORDER": "day first", "OUTPUT_OD": tmp_path / "od.gpkg", "START": "2026-03-02"}
    earlier = run("privatizetrips", **examples(city)["privatizetrips"], **first, OUTPUT=tmp_path / "first.gpkg")
    window, pick = dialog("privatizetrips", city["OUTPUT_TAPS"])
    pick("TARGET_ERROR", 0.15)
    pick("SAME_AS", earlier["OUTPUT"])
    values = window.createProcessingParameters()
    expected = {"TIME_BAND": 180, "EPSILON": 2, "TARGET_ERROR": 0.15, "DATE_ORDER": 1, "STOP_ID_FIELD": "stop_id"}
    assert {name: values[name] for name in expected} == expected
    assert values["DESTINATION_FIELD"] == "tap_off_stop"
    assert values["OUTPUT_OD"]
    assert not values["START"]
    later = run("privatizetrips", **(values | {"OUTPUT": tmp_path / "second.gpkg"}))
    assert set(rows(later["OUTPUT_AREAS"])["stop_ids"]) == set(rows(earlier["OUTPUT_AREAS"])["stop_ids"])
    summary = run("summarizerelease", INPUT=later["OUTPUT"], EARLIER=earlier["OUTPUT"], TIME_BAND=360)["OUTPUT"]
    assert "play the layer" in legend(summary)[0]
    assert summary.temporalProperties().isActive()


def test_the_latest_release_is_preselected(months, dialog, tmp_path):
    later = february(months, OUTPUT=tmp_path / "feb.gpkg")["OUTPUT"]
    window, _ = dialog("summarizerelease", months / "zones.gpkg", months / "jan.gpkg", later, months / "january.csv")
    values = window.createProcessingParameters()
    assert window._layer("INPUT").source() == later
    assert window._layer("EARLIER").source() == str(months / "jan.gpkg")
    assert not values["ZONES"]


def test_other_layers_are_refused_with_the_reason(city, months):
    cloaked = run("cloaktimestamps", **examples(city)["cloaktimestamps"], OUTPUT=months / "cloaked.gpkg")["OUTPUT"]
    for layer, message in ((cloaked, "cloaked feed has no noise"), (months / "zones.gpkg", "not a release")):
        with pytest.raises(QgsProcessingException, match=message):
            run("summarizerelease", INPUT=layer)
    with pytest.raises(QgsProcessingException, match="SAME_AS must be a release of Privatize stop counts"):
        february(months, SAME_AS=cloaked)
    with pytest.raises(QgsProcessingException, match="the same release"):
        run("summarizerelease", INPUT=months / "jan.gpkg", EARLIER=months / "jan_areas.gpkg")


@pytest.mark.parametrize("output", ["TEMPORARY_OUTPUT", "risk.gpkg", "risk.csv"])
def test_a_private_result_is_no_list_of_public_places(city, months, tmp_path, output):
    given = examples(city)
    risk = run("assessrisk", **given["assessrisk"], OUTPUT=tmp_path / output if "." in output else output)["OUTPUT"]
    for algorithm, name, values in (
        ("summarizerelease", "ZONES", {"INPUT": months / "jan.gpkg"}),
        ("privatizetrips", "STOPS", given["privatizetrips"]),
        ("privatizetraffic", "CELLS", given["privatizetraffic"]),
    ):
        with pytest.raises(QgsProcessingException, match=f"{name} is a private result"):
            run(algorithm, **(values | {name: risk}))


def test_a_packaged_summary_says_what_it_counts_and_repeats_its_legend(months, tmp_path):
    means = {"INPUT": months / "january.csv", "COUNT_FIELDS": "n", "DAYS": "20", "ROUNDED_TO": 1}
    first, second = (run("privatizestopcounts", **means, OUTPUT=tmp_path / f"{n}.gpkg")["OUTPUT"] for n in "ab")
    change = run("summarizerelease", INPUT=second, EARLIER=first, OUTPUT=tmp_path / "change.gpkg")["OUTPUT"]
    page = Path(run("packagerelease", INPUT=change, OUTPUT=tmp_path / "package")["PAGE"]).read_text(encoding="utf-8")
    assert "N, daily mean" in page
    assert "a daily mean over 20 days" in page
    assert all(f"{line}." in page for line in legend(change)[:-5])
    assert "All n: " in page


@pytest.mark.parametrize(
    ("algorithm", "output"),
    [
        ("summarizerelease", "b.gpkg"),
        ("writerelease", "b.csv"),
        ("packagerelease", "b"),
        ("writeapprovalmemo", "b.html"),
    ],
)
def test_nothing_is_made_from_a_release_that_is_marked_as_never_published(months, tmp_path, algorithm, output):
    ledger = {"LEDGER": tmp_path / "team.sqlite"}
    trial = run(
        "privatizestopcounts", INPUT=months / "january.csv", COUNT_FIELDS="n", OUTPUT=tmp_path / "a.gpkg", **ledger
    )
    run("manageledger", NEVER_PUBLISHED="1", **ledger)
    with pytest.raises(QgsProcessingException, match="marked as never published"):
        run(algorithm, INPUT=trial["OUTPUT"], OUTPUT=tmp_path / output)


def test_a_series_is_packaged_with_its_trend_and_its_periods(tmp_path):
    releases = []
    for month in (1, 2, 3):
        (tmp_path / f"{month}.csv").write_text(f"id,lon,lat,n\na,4,45,{3000 * month}\nb,4.01,45.01,3000\n")
        values = {"COUNT_FIELDS": "n", "ID_FIELD": "id", "START": f"2026-0{month}-01", "END": f"2026-0{month}-11"}
        made = run("privatizestopcounts", INPUT=tmp_path / f"{month}.csv", **values, OUTPUT=tmp_path / f"m{month}.gpkg")
        releases.append(made["OUTPUT"])
    trend = run("summarizerelease", INPUT=releases[0], SERIES=releases, OUTPUT=tmp_path / "trend.gpkg")
    assert (rows(trend["OUTPUT"])["verdict"][0], len(rows(trend["OUTPUT_PERIODS"]))) == ("rise", 6)
    assert legend(trend["OUTPUT"])[0].startswith("All n: a rise")
    page = Path(run("packagerelease", INPUT=trend["OUTPUT"])["PAGE"]).read_text(encoding="utf-8")
    assert all(text in page for text in ("trend over all periods</span><b>A rise", "<td>1 to 10 February 2026</td>"))
    fields = json.loads((Path(trend["STATEMENT"]).with_suffix(".json")).read_bytes())
    assert fields["epsilon"] == 3


def test_stored_releases_are_summarized_and_repeated(tmp_path):
    counts, trips = (shutil.copy(Path(__file__).parents[1] / f"formats/release-{n}.gpkg", tmp_path) for n in (1, 2))
    assert run("summarizerelease", INPUT=trips)["TOTAL"] == pytest.approx(52, abs=2)
    with pytest.raises(QgsProcessingException, match="OUTPUT_TOTALS"):  # only its main layer was stored
        run("summarizerelease", INPUT=counts)
    rows(counts)[["stop_id"]].assign(n=[500, 300, 100]).to_csv(tmp_path / "next.csv", index=False)
    given = {"INPUT": tmp_path / "next.csv", "COUNT_FIELDS": "n", "COMPLETE_LIST": True, "SAME_AS": counts}
    later = run("privatizestopcounts", **given, OUTPUT=tmp_path / "next.gpkg")
    assert rows(later["OUTPUT"])["noisy_count"].tolist() == [500, 300, 100]  # its ε of 1,000 was taken over


def test_modelled_sums_are_drawn_and_named_in_the_legend(city, tmp_path):
    release = run("privatizetraffic", **examples(city)["privatizetraffic"], OUTPUT=tmp_path / "traffic.gpkg")["OUTPUT"]
    output = run("summarizerelease", INPUT=release, TIME_BAND=60, OUTPUT=tmp_path / "summary.gpkg")["OUTPUT"]
    table = rows(output)
    assert (table["basis"] == "modelled").equals(table["margin95"].isna())
    assert "Sums with no margin are only modelled" in legend(reopen(output))
