"""Places, areas and flows carry names from the public list, and from nowhere else."""

import json

import numpy as np
import pandas as pd
import pytest

from support.tables import stops_with
from transit_privacy.benchmarks.cities import city
from transit_privacy.core import InputError, privatize_stop_counts, privatize_trips

COUNTS = np.random.default_rng(0).lognormal(1.5, 1.2, 200).round()
NAMES = [f"{first}{second} Street" for first in "ABCDEFGHIJ" for second in "abcdefghijklmnopqrst"]


def release(table, **options):
    return privatize_stop_counts(table, "n", id_field="stop_id", **{"seed": 0, "names": True} | options)


@pytest.mark.parametrize(("field", "picked"), [("stop_name", None), ("StopDescri", None), ("Halt", "Halt")])
def test_stops_keep_their_names_and_an_area_is_named_after_one_of_its_own(field, picked):
    table = stops_with(n=COUNTS, **{field: NAMES})
    layers, names = (
        release(table, name_field=picked).layers,
        dict(zip(table["stop_id"].astype(str), NAMES, strict=True)),
    )
    stops = layers["output"].table
    assert dict(zip(stops["stop_id"].astype(str), stops["name"], strict=True)) == names
    for name, ids in layers["areas"].table[["name", "stop_ids"]].to_numpy():
        own = [names[stop] for stop in json.loads(ids)]
        assert name in ([f"Around {each}" for each in own] if len(own) > 1 else own)


def test_names_can_be_left_out_and_those_that_give_counts_away_are_refused():
    table = stops_with(n=COUNTS, name=[f"{name} ({count:.0f})" for name, count in zip(NAMES, COUNTS, strict=True)])
    with pytest.raises(InputError, match="switch off NAMES"):
        release(table)
    layers = release(table, names=False).layers
    assert "name" not in layers["output"].table
    assert layers["areas"].table["name"].str.match("(Around )?stop ").all()


def test_areas_have_different_names_and_keep_them_in_a_series():
    table = stops_with(n=COUNTS, name=["Main Street", None] * 100)
    first = release(table, start="2026-03-01", end="2026-04-01")
    second = release(table, same_as=first, seed=1, start="2026-04-01", end="2026-05-01")
    names = [each.layers["areas"].table["name"] for each in (first, second)]
    assert names[0].is_unique and names[0].tolist() == names[1].tolist()


def test_names_never_come_from_the_records():
    stops = stops_with(n=COUNTS).drop(columns="n")
    counts = pd.DataFrame({"stop_id": stops["stop_id"], "n": COUNTS, "stop_name": "private"})
    assert not any("private" in each.table.to_csv() for each in release(counts, stops=stops).layers.values())


def test_corridors_and_flows_are_named_at_both_ends():
    taps, stops = city(3000, 20, 10, seed=1)
    names = dict(zip(stops["stop_id"], NAMES, strict=False))
    layers = privatize_trips(
        taps.assign(stop_name="private"),
        "card_id",
        "tap_on_stop",
        stops.assign(stop_name=NAMES[:20]),
        destination_field="tap_off_stop",
        flows=True,
        corridors=True,
        epsilon=5,
        seed=0,
    ).layers
    flows, corridors = layers["od"].table, layers["corridors"].table
    assert len(flows) and (flows["name"] == flows["origin"].map(names) + " → " + flows["destination"].map(names)).all()
    for end in ("origin", "destination"):
        named = corridors[f"{end}_name"].str.removeprefix("Around ")
        assert len(named) and (named == corridors[f"{end}_near"].map(names)).all()
    assert not any("private" in layer.table.to_csv() for layer in layers.values())
