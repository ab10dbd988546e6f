"""A kind of release describes itself, and the code that writes and packages it names none."""

import pandas as pd
import pytest

from support.imports import ROOT
from support.packages import table_of
from transit_privacy.core.errors import InputError
from transit_privacy.core.packaging import field_texts, tables
from transit_privacy.core.packaging.dictionary import dictionary
from transit_privacy.core.packaging.overview import choose_maps, headlines, profile
from transit_privacy.core.publishing.kinds import ALGORITHMS, Kind, LayerKind, Profile, kind_of


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_kind_refers_to_its_own_layers_and_gives_each_its_own_files(algorithm):
    kind = kind_of(algorithm)
    layers = kind.layers.values()
    keys = {*kind.ground, kind.first_map, *(each.key for each in kind.profiles), *(each.shown_by for each in layers)}
    keys |= {each.whole for each in layers}
    assert keys - {""} <= set(kind.layers)
    assert len({layer.name for layer in layers}) == len(layers)


def test_a_load_profile_names_no_busiest_link_that_its_margins_cannot_support():
    links = {"route_id": "r", "route_name": "7", "direction_id": 0, "passengers": [100, 90, 20], "margin95": 10.0}
    links |= {"from_stop_id": list("abc"), "to_stop_id": list("bcd"), "from_stop_name": "", "to_stop_name": ""}
    (chart,) = kind_of("privatizeloads").charts(pd.DataFrame(links | {"passenger_km": 1, "length_km": 1}))
    assert chart.text.endswith("from a to b. The margins cannot tell which of 2 links is the busiest.")


def test_no_shared_code_names_a_kind():
    folders = ("core/packaging", "plugin/writing", "plugin/styles", "plugin/packaging")
    files = [ROOT / "plugin/manifest.py", *(file for folder in folders for file in (ROOT / folder).glob("*.py"))]
    assert [(file.name, name) for file in files for name in ALGORITHMS if name in file.read_text("utf-8")] == []


def test_a_new_kind_is_packaged_from_its_description(monkeypatch):
    loads = Kind(
        {"output": LayerKind("links", "Links", "Loads."), "model": LayerKind("model", "Model", "", modelled=True)},
        {"passengers": "People on board."},
        other_counts={"passengers": "passengers"},
        profiles=(Profile("model"),),
    )
    for module in (tables, field_texts):
        monkeypatch.setattr(module, "kind_of", lambda _: loads)
    times = pd.date_range("2026-03-02 07:00", periods=3, freq="60min")
    links = table_of({"passengers": [30]}, "loads")
    model = table_of({"start_time": times[:2], "end_time": times[1:], "passengers": [10, 20]}, "loads", "model")
    totals = table_of({"passengers": [30], "margin95": [4]}, "loads", "totals")
    assert (links.path("csv"), dictionary(links)[0][2]) == ("data/links.csv", "People on board.")
    assert choose_maps({"output": links})[0] == [links]
    assert headlines([links, totals]) == [("Passengers, whole system", "30", "± 4")]
    assert profile([links, model]).chart.series[0].y[7:9] == pytest.approx([10, 20])
    assert dictionary(model)[-1][:2] == ("modelled", "true or false")


def test_a_kind_of_a_later_version_is_named_as_such():
    with pytest.raises(InputError, match="Upgrade"):
        kind_of("privatizeferries")
