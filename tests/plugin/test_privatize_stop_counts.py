import numpy as np
from qgis.core import QgsVectorLayer

from support.qgis import run
from support.tables import stops_with


def test_each_field_has_a_style_to_switch_to(tmp_path):
    stops_with(weekday=np.arange(30) * 9.55, sunday=np.arange(30) % 7 * 20.25).to_csv(
        tmp_path / "stops.csv", index=False
    )
    options = {"COUNT_FIELDS": ["weekday", "sunday"], "DAYS": "20, 4", "OUTPUT": str(tmp_path / "out.gpkg")}
    results = run("privatizestopcounts", INPUT=str(tmp_path / "stops.csv"), **options)
    loading = QgsVectorLayer.LayerOptions()
    loading.loadAllStoredStyles = True
    for name in ("OUTPUT", "OUTPUT_AREAS"):
        layer = QgsVectorLayer(results[name], name, "ogr", loading)
        assert layer.styleManager().currentStyle() == "weekday"
        assert "weekday_noisy_count" in layer.renderer().dump()
        assert layer.styleManager().setCurrentStyle("sunday")
        assert "sunday_noisy_count" in layer.renderer().dump()
    assert QgsVectorLayer(results["OUTPUT_TOTALS"]).featureCount() == 1
