"""Figures at unusual places are right or withheld, and their margins hold."""

import numpy as np
import pandas as pd
import pytest

from support.statistics import Z, share_bounds
from transit_privacy.benchmarks.cities import city
from transit_privacy.benchmarks.trip_margins import beside_truth, released
from transit_privacy.core import InputError, Ledger, manage_ledger
from transit_privacy.core.estimate.shrinkage import MARGIN_PER_SD

TAPS, STOPS = city(3000, 100, 20, seed=6)
QUIET, OTHER = TAPS["tap_on_stop"].value_counts().index[[70, 60]]
MONTH = {"start": "2026-03-02", "end": "2026-03-22"}


def with_crowd(people=1500, *, regulars=0.5, to=None, hour=22, arriving=False):
    """With no `hour`, they travel at all times of the day."""
    like = TAPS.sample(people, random_state=0)
    known = TAPS["card_id"].drop_duplicates().sample(int(people * regulars), random_state=0)
    cards = np.append(known, -1 - np.arange(people - len(known)))
    times = like["tap_on_time"] if hour is None else pd.Timestamp("2026-03-07") + pd.Timedelta(hours=hour)
    ends = [QUIET, to or like["tap_off_stop"]][:: -1 if arriving else 1]
    return pd.concat([TAPS, like.assign(card_id=cards, tap_on_time=times, tap_on_stop=ends[0], tap_off_stop=ends[1])])


def in_model(model, taps, **cut):
    """The model's trips over the true ones."""
    names = {"origin": "tap_on_stop", "destination": "tap_off_stop"}
    true = taps.rename(columns={field: name for name, field in names.items()}).assign(hour=taps["tap_on_time"].dt.hour)
    ours = model.assign(hour=model["start_time"].dt.hour)
    chosen = [np.all([table[name] == value for name, value in cut.items()], axis=0) for table in (ours, true)]
    return ours["trips"][chosen[0]].sum() / chosen[1].sum()


def assert_held(figures, share):
    assert share_bounds(figures["held"].sum(), len(figures))[1] >= share


CROWDS = {
    "visitors board": ({"regulars": 0}, [{"origin": QUIET}, {"origin": QUIET, "hour": 22}]),
    "regulars alight": ({"regulars": 1, "arriving": True}, [{"destination": QUIET, "hour": 22}]),
    "a pair": ({"to": OTHER}, [{"origin": QUIET, "destination": OTHER}, {"destination": OTHER, "hour": 22}]),
    "a pair all day": ({"to": OTHER, "hour": None}, [{"origin": QUIET, "destination": OTHER}]),
    "one side all day": ({"hour": None}, [{"origin": QUIET}]),
}


@pytest.mark.parametrize(("crowd", "cuts"), CROWDS.values(), ids=CROWDS)
def test_a_crowd_is_in_the_model_and_its_margins_hold(crowd, cuts):
    taps, counted, figures = with_crowd(**crowd), [], []
    for seed in range(12):
        release = released(taps, STOPS, seed=seed)
        counted.append(all(abs(in_model(release.layers["model"].table, taps, **cut) - 1) <= 0.2 for cut in cuts))
        figures.append(beside_truth(release, taps, STOPS))
    assert share_bounds(sum(counted), len(counted))[1] >= 0.9
    figures = pd.concat(figures).query("layer != 'totals'")
    assert_held(figures[[QUIET in stops for stops in figures["stops"]]], 0.9)


def test_a_crowd_is_published_in_its_hour_and_not_on_the_other_side():
    release = released(with_crowd(5000, regulars=0), STOPS, seed=0, flows=True)
    row = release.output.query("stop_id == @QUIET and band == '22:00-23:00'").iloc[0]
    assert abs(row["boardings_noisy_count"] - 5000) <= Z * row["boardings_margin95"] / MARGIN_PER_SD < 1500
    model = release.layers["model"].table
    assert model["trips"][model["destination"] == QUIET].sum() < 1000


def test_a_crowd_between_two_stops_is_a_published_flow():
    taps = with_crowd(to=OTHER)
    flows = pd.concat([released(taps, STOPS, seed=seed, flows=True).layers["od"].table for seed in range(40)])
    rows = flows[(flows["origin"] == QUIET) & (flows["destination"] == OTHER)]
    assert share_bounds(len(rows), 40)[1] >= 0.98
    assert ((rows["noisy_count"] - 1500).abs() <= Z * rows["margin95"] / MARGIN_PER_SD).all()
    assert rows["margin95"].median() < 300


def test_a_usual_city_pays_for_one_test_and_no_crowd():
    assert "crowds" not in released(TAPS, STOPS, seed=0).statement.to_dict()["tables"]


def test_round_trips_are_measured():
    loops = TAPS.assign(tap_off_stop=TAPS["tap_off_stop"].mask(TAPS.index % 12 == 0, TAPS["tap_on_stop"]))
    models = [released(loops, STOPS, seed=seed, time_band=None).layers["model"].table for seed in range(12)]
    found = np.array([model["trips"][model["origin"] == model["destination"]].sum() for model in models])
    assert abs(found.mean() - len(TAPS) / 12) <= Z * found.std() / len(found) ** 0.5 < len(TAPS) / 24


@pytest.mark.parametrize("riders", [1, 50, 100])
def test_too_few_riders_give_no_figure_that_is_wrong(riders):
    taps = TAPS[TAPS["card_id"].isin(TAPS["card_id"].value_counts().index[:riders])]
    release = released(taps, STOPS, seed=0)
    facts = release.statement.to_dict()
    assert beside_truth(release, taps, STOPS).empty and release.layers["model"].table.empty
    assert facts["total"] is None and facts["total_at_least"] <= len(taps)
    assert "too few riders" in release.statement.published and "too few riders" in release.private.warnings[0]


def test_a_cash_id_stops_the_run_before_any_epsilon_is_spent():
    taps = TAPS.assign(card_id=TAPS["card_id"].astype(str).mask(TAPS.index % 10 < 3, "CASH"))
    with pytest.raises(InputError, match=r"30% of all trips.*'CASH'.*NO_CARD_IDS.*No ε was spent"):
        released(taps, STOPS, ledger=Ledger(), seed=0)
    assert manage_ledger(Ledger()).output.empty
    facts = released(taps, STOPS, no_card_ids="CASH", no_card="count", seed=0).statement.to_dict()
    assert abs(facts["total"] - len(taps)) <= Z * facts["total_margin95"] / MARGIN_PER_SD
    assert any("'CASH'" in line for line in released(taps, STOPS, max_trips=20, seed=0).private.warnings)


@pytest.mark.parametrize("epsilon", [1, 30])
def test_a_mode_with_no_exits_has_no_alightings(epsilon):
    taps = TAPS.assign(tap_off_stop=TAPS["tap_off_stop"].where(TAPS["mode"] == "rail"))
    release = released(taps, STOPS, group_field="mode", group_values=["bus", "rail"], epsilon=epsilon, seed=0)
    model, totals = release.layers["model"].table, release.layers["totals"].table
    assert model["destination"][model["mode"] == "bus"].isna().all()
    assert totals["alightings_noisy_count"][totals["mode"] == "bus"].isna().all()
    assert model["trips"].sum() == totals["boardings_noisy_count"][0]
    rail = totals.query("total_of == 'category' and mode == 'rail'").iloc[0]
    error = rail["alightings_noisy_count"] - (taps["mode"] == "rail").sum()
    assert abs(error) <= Z * rail["alightings_margin95"] / MARGIN_PER_SD


def test_a_longer_period_gives_better_figures_by_rider_day():
    def published(unit, end):
        options = {"unit": unit, "start": MONTH["start"], "end": end, "time_band": None, "seed": 0}
        return released(TAPS, STOPS, **options).output["boardings_noisy_count"].count()

    others = published("rider", MONTH["end"]), published("rider-day", "2026-03-05")
    assert published("rider-day", MONTH["end"]) > 1.5 * max(others)
    facts = released(TAPS, STOPS, unit="rider-week", seed=0, **MONTH).statement.to_dict()
    assert facts["epsilon_regular"] == 3


@pytest.mark.parametrize(
    "options",
    [{"unit": "rider-day", "epsilon": 3, **MONTH}, {"epsilon": 60, "max_trips": 80}],
    ids=["by day", "large ε"],
)
def test_one_person_alone_puts_no_place_or_flow_on_the_map(options):
    stops = pd.concat([STOPS, STOPS[:1].assign(stop_id="home", stop_lon=-3.3)])
    times = pd.date_range("2026-03-02 03:00", periods=80, freq="6h")
    ends = {"tap_on_stop": ["home", QUIET] * 40, "tap_off_stop": [QUIET, "home"] * 40}
    taps = pd.concat([TAPS, pd.DataFrame({"card_id": 1, "tap_on_time": times, **ends})])
    for seed in range(3):
        figures = beside_truth(released(taps, stops, flows=True, seed=seed, **options), taps, stops)
        assert {"home"} not in list(figures["stops"])


def test_one_persons_commute_is_not_in_the_model_of_rider_days():
    days = pd.date_range("2026-03-02 03:00", periods=200)
    stops = pd.concat([STOPS, STOPS[:2].assign(stop_id=["home", "work"], stop_lon=[-3.3, -3.0])])
    commute = pd.DataFrame({"card_id": 1, "tap_on_time": days, "tap_on_stop": "home", "tap_off_stop": "work"})
    options = {"unit": "rider-day", "start": "2026-03-02", "end": "2026-09-18", "epsilon": 5}
    found = [
        released(pd.concat([TAPS, commute]), stops, seed=seed, **options).layers["model"].table for seed in range(5)
    ]
    assert np.median([model.query("origin == 'home' and destination == 'work'")["trips"].sum() for model in found]) < 20


def test_a_shift_that_rides_one_way_is_within_the_margins_of_its_stops():
    days = pd.bdate_range("2026-03-02 03:00", periods=15, normalize=False)
    shift = {"card_id": np.repeat(-1 - np.arange(200), 15), "tap_on_time": np.tile(days, 200)}
    taps = pd.concat([TAPS, pd.DataFrame(shift | {"tap_on_stop": QUIET, "tap_off_stop": OTHER})])
    figures = pd.concat([beside_truth(released(taps, STOPS, seed=seed), taps, STOPS) for seed in range(10)])
    assert_held(figures[[len(stops) < 5 and bool({QUIET, OTHER} & stops) for stops in figures["stops"]]], 0.9)


@pytest.fixture(scope="module")
def calibration():
    """Figures whose error is mostly noise, so that a margin has nothing to spare."""
    taps, stops = city(30_000, 1500, 2, one_way=True, seed=8)
    options = {"time_band": None, "model": False, "corridors": False, "stop_totals": False, "epsilon": 4}
    return pd.concat([beside_truth(released(taps, stops, seed=seed, **options), taps, stops) for seed in range(4)])


@pytest.mark.parametrize("layer", ["output", "areas"])
def test_margins_hold_and_would_not_if_they_were_a_quarter_smaller(calibration, layer):
    figures = calibration[calibration["layer"] == layer]
    assert_held(figures, 0.95)
    with pytest.raises(AssertionError):
        assert_held(
            figures.assign(held=(figures["published"] - figures["true"]).abs() <= 0.75 * figures["margin"]), 0.95
        )


@pytest.mark.parametrize(("riders", "epsilon"), [(50, 30), (500, 1), (3000, 0.3), (3000, 1), (3000, 30)])
def test_margins_hold_among_the_largest_figures(riders, epsilon):
    taps = TAPS[TAPS["card_id"] < 1000 + riders]
    found = pd.concat(
        [beside_truth(released(taps, STOPS, epsilon=epsilon, seed=seed), taps, STOPS) for seed in range(5)]
    )
    for largest in ("largest true", "largest published"):
        assert found[largest].sum() >= 50
        assert_held(found[found[largest]], 0.9)
