from collections import Counter
from pathlib import Path

import pytest
from qgis.core import QgsExpressionContextUtils, QgsRenderContext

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
