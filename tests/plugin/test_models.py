"""The example models."""

import pytest

from support.examples import examples
from support.qgis import legend, run


@pytest.mark.parametrize(
    ("model", "step", "output"),
    [
        ("Taps to stop map", "privatizetrips", "stop_map"),
        ("GTFS to cloaked feed", "cloaktimestamps", "cloaked_feed"),
        ("Positions to animated stream", "replaytrajectorystream", "traffic"),
    ],
)
def test_an_example_model_runs(provider, city, tmp_path, model, step, output):
    assert provider.algorithm(model).group() == "Example models"
    results = run(model, **examples(city)[step], **{output: tmp_path / "out.gpkg"}, statement=tmp_path / "page.html")
    assert all(legend(results[output]))
    assert "Release statement" in (tmp_path / "page.html").read_text(encoding="utf-8")
