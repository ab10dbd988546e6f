from collections import Counter
from pathlib import Path

import pytest
from qgis.core import QgsExpressionContextUtils, QgsProcessingException, QgsRenderContext

from support.cities import city
from support.qgis import Log, legend, reopen, rows, run


def drawn(layer):
    """How many features each entry of the legend draws."""
    context, renderer = QgsRenderContext(), layer.renderer()
    context.expressionContext().appendScopes(QgsExpressionContextUtils.globalProjectLayerScopes(layer))
    labels, found = {item.ruleKey(): item.label() for item in renderer.legendSymbolItems()}, Counter()
    renderer.startRender(context, layer.fields())
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        found.update(labels[key] for key in renderer.legendKeysForFeature(feature, context) if key in labels)
    renderer.stopRender(context)
    return [found[label] for label in labels.values()]


@pytest.mark.parametrize("suffix", [".gpkg", ".shp"])
def test_it_maps_the_lost_stops_and_spends_nothing(tmp_path, ledger_path, suffix):
    stops = tmp_path / "stops.csv"
    stops.write_text("lon,lat,riders,key\n10,50,900,1\n10,51,20,1\n11,50,6,0\n11,51,2,0\n12,50,0,1\n")
    log, output = Log(), tmp_path / f"out{suffix}"
    fields = {"COUNT_FIELD": "riders", "MUST_PUBLISH_FIELD": "key"}
    result = run("chooseepsilon", log, INPUT=stops, **fields, OUTPUT=output, OUTPUT_TABLE="TEMPORARY_OUTPUT")
    assert (result["RECOMMENDED_EPSILON"], result["THRESHOLD"], result["STOPS_LOST"]) == (0.5, 20, 3)
    assert legend(output)[0] == "Published at ε = 0.5"
    assert drawn(reopen(output)) == [2, 1, 1, 1]
    assert rows(result["OUTPUT_TABLE"])["threshold"].tolist() == [100, 40, 20, 10, 5, 3]
    assert "do not publish" in Path(result["DIAGNOSTICS"]).read_text()
    assert "ε = 0.5 is the smallest" in log
    assert not ledger_path.exists()


def test_it_previews_trips_from_numbers_and_from_an_earlier_release(tmp_path, ledger_path):
    log = Log()
    declared = run("chooseepsilon", log, RIDERS=3000, TRIPS=60_000, PLACES=120, DAYS=30, OUTPUT=tmp_path / "plan.gpkg")
    assert len(rows(declared["OUTPUT"])) == 4 * 2 * 6 and declared["THRESHOLD"] > 100
    assert "Hiding one rider at ε = 1: a stop needs" in log and not ledger_path.exists()
    assert "By stop and hour of the day" in Path(declared["DIAGNOSTICS"]).read_text()

    for name, table in zip(("taps", "stops"), city(3000, 60), strict=True):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    given = {"INPUT": tmp_path / "taps.csv", "STOPS": tmp_path / "stops.csv", "OUTPUT": tmp_path / "trips.gpkg"}
    release = run("privatizetrips", **given, PERSON_FIELD="card", ORIGIN_FIELD="stop")
    preview = run("chooseepsilon", EARLIER=release["OUTPUT"], EPSILONS="1")
    assert rows(preview["OUTPUT"])["unit"].tolist() == ["rider", "rider", "trip", "trip"]
    with pytest.raises(QgsProcessingException, match="set EARLIER"):
        run("chooseepsilon")
