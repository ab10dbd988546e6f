import pandas as pd
import pytest

from transit_privacy.core import InputError, cloaking_window_band


def band(*headways, **options):
    return cloaking_window_band(pd.DataFrame({"headway": headways}), "headway", **options).output


@pytest.mark.parametrize(
    ("headway", "wanted", "window", "candidates", "guaranteed", "bits", "verdict"),
    [
        (8, 2, 16, 2, 2, 1, "protected"),
        (8, 1, 15, 2, 1, 1, "weak"),
        (14, 1, 15, 2, 1, 1, "weak"),
        (30, 2, 30, 1, 1, 0, "weak"),
        (15, 2, 30, 2, 2, 1, "protected"),
        (20, 2, 30, 2, 1, 1, "weak"),
        (2, 2, 15, 8, 7, 3, "protected"),
        (7.5, 4, 30, 4, 4, 2, "protected"),
        (12, 3, 30, 3, 2, 1.585, "weak"),
        (7.1, 3, 21.3, 3, 3, 1.585, "protected"),
    ],
)
def test_worked_examples(headway, wanted, window, candidates, guaranteed, bits, verdict):
    row = band(headway, min_candidates=wanted).iloc[0]
    assert (row.floor_min, row.ceiling_min, row.feasible) == (headway, 30, True)
    assert (row.chosen_window_min, row.timetable_bits) == pytest.approx((window, bits), abs=1e-3)
    assert (row.timetable_candidates, row.guaranteed_candidates, row.verdict) == (candidates, guaranteed, verdict)


def test_no_window_names_the_remedies_and_bends_no_bound():
    row = band(60).iloc[0]
    assert (row.verdict, row.feasible, row.floor_min, row.ceiling_min) == ("no window", False, 60, 30)
    assert row[["chosen_window_min", "timetable_candidates", "timetable_bits"]].isna().all()
    for remedy in ("taps are withheld", "choose Widen in Cloak timestamps, to 120 minutes", "a cycle of 480 minutes"):
        assert remedy in row.advice


def test_the_formula_is_rounded_only_on_request():
    assert list(band(8, 20, window_sizes="round").chosen_window_min) == [16, 30]
    rows = band(7.5, 8, 20, 40, cycle=180, window_sizes="always round")
    assert list(rows.chosen_window_min.fillna(0)) == [15, 30, 30, 0]
    assert set(rows.ceiling_min) == {30}


def test_a_ceiling_under_15_minutes_holds():
    assert band(3, cycle=40).chosen_window_min[0] == 10
    assert band(20, resolution=2).chosen_window_min[0] == 40


@pytest.mark.parametrize("cycle", ["1440, 120", [120, 1440]])
def test_the_shortest_cycle_sets_the_ceiling_and_a_longer_one_suggests_two_feeds(cycle):
    rows = band(8, 60, 600, cycle=cycle)
    assert set(rows.ceiling_min) == {30}
    assert list(rows.two_feeds) == [False, True, False]
    assert "a cycle of 1440 minutes alone" in rows.advice[1]
    assert not band(60).two_feeds[0]


@pytest.mark.parametrize("bad", [0, -5, None, float("inf"), "often"])
def test_a_bad_headway_is_named_by_field_and_row(bad):
    with pytest.raises(InputError, match="'headway', row 2"):
        band(10, bad)


@pytest.mark.parametrize(
    "option", [{"cycle": 0}, {"cycle": "peak"}, {"cycle": " "}, {"resolution": 1}, {"min_candidates": 1.5}]
)
def test_a_bad_parameter_is_named(option):
    with pytest.raises(InputError, match=next(iter(option)).upper()):
        band(10, **option)


def test_a_european_csv_keeps_its_fields(tmp_path):
    (tmp_path / "h.csv").write_text("Route;Headway min\n007;7,5\n")
    row = cloaking_window_band(tmp_path / "h.csv", "headway_min").output.iloc[0]
    assert (row.Route, row.headway_min, row.chosen_window_min) == ("007", 7.5, 15)


def test_an_empty_table_gives_an_empty_band():
    assert band().empty


def test_headways_in_another_unit_are_refused():
    with pytest.raises(InputError, match=r"row 1.*too short"):
        band(60 / 1440)  # 1:00 in a spreadsheet
    for name in ("headway_secs", "Headway (s)"):
        with pytest.raises(InputError, match="seconds"):
            cloaking_window_band(pd.DataFrame({name: [600]}), name)


def test_a_cycle_with_a_thousands_mark_is_refused():
    with pytest.raises(InputError, match="thousands"):
        band(10, cycle="1,440")
