import os
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from support import streams
from support.statistics import assert_mean
from support.streams import minute
from support.tables import EXACT
from transit_privacy.core import (
    BudgetError,
    Clock,
    FeedState,
    InputError,
    Ledger,
    limits,
    manage_ledger,
    replay_trajectory_stream,
    sample_city,
)
from transit_privacy.core.geo.projection import WGS84
from transit_privacy.core.geo.snapping import Snapper
from transit_privacy.core.privacy.noise import variance
from transit_privacy.core.spending import manage

PLAIN = {"epsilon": EXACT, "allocator": "uniform", "estimate": False, "floor": 1}
CROWD = [(person, 60 * tick, 0 if tick < 4 else 1) for person in range(30) for tick in range(10)]


def replay(rows=CROWD, start=0, end=10, zones=4, **options):
    positions = rows if isinstance(rows, pd.DataFrame) else streams.fixes(rows)
    return replay_trajectory_stream(
        positions,
        "person",
        "time",
        streams.squares(zones),
        minute(start),
        minute(end),
        cell_id_field="zone_id",
        **options,
    )


def stretches(result):
    table = result.output
    minutes = [(table[name] - streams.START) // pd.Timedelta(minutes=1) for name in ("start_time", "end_time")]
    return list(zip(table.iloc[:, 0], *minutes, table["noisy_count"], strict=True))


def spending(*results):
    budget = pd.concat(result.layers["budget"].table for result in results)
    return budget.set_index("start_time")["epsilon_spent"]


def test_rows_are_written_only_where_a_value_starts_or_changes():
    assert stretches(replay([*CROWD, ("x", 420, 1)], hold=0, **PLAIN)) == [
        ("z0", 0, 4, 30),
        ("z1", 4, 7, 30),
        ("z1", 7, 8, 31),
        ("z1", 8, 10, 30),
    ]


def test_a_run_is_refused_past_the_limit_of_rows(monkeypatch):
    layers = replay(epsilon=EXACT, seed=0).layers
    rows = sum(len(layers[name].table) for name in ("output", "zones", "model"))
    monkeypatch.setattr(limits, "OUTPUT_ROWS", replace(limits.OUTPUT_ROWS, most=rows))
    replay(epsilon=EXACT, seed=0)
    monkeypatch.setattr(limits, "OUTPUT_ROWS", replace(limits.OUTPUT_ROWS, most=0))
    with pytest.raises(InputError, match="Too many output rows"):
        replay(epsilon=EXACT, seed=0)


def test_moves_become_flow_lines():
    output = replay(measure="moves", **PLAIN).output
    assert output[["origin", "destination", "noisy_count"]].to_numpy().tolist() == [["z0", "z1", 30]]
    assert output.geometry[0].coords[0] == (500_500, 5_000_500)


def test_a_declared_gap_publishes_and_spends_nothing():
    result = replay(gaps=f"{minute(5)}/{minute(7)}", **PLAIN)
    assert stretches(result)[1:] == [("z1", 4, 5, 30), ("z1", 7, 10, 30)]
    assert result.layers["budget"].table.query("epsilon_spent == 0")["action"].tolist() == ["gap", "gap"]


@pytest.mark.parametrize(
    ("options", "scale"),
    [
        ({"window": 5}, 6),
        ({"window": 5, "hold": 1}, 2 * 7),
        ({"granularity": "event"}, 1),
        ({"granularity": "user", "hold": 1}, 20),
    ],
)
def test_the_noise_matches_the_sensitivity_and_window(options, scale):
    result = replay([("a", 0, 0)], end=20, zones=400, allocator="uniform", estimate=False, floor=0, **options)
    table = result.output
    ticks = (table["end_time"] - table["start_time"]) // pd.Timedelta(minutes=1)
    squares = np.repeat(table["noisy_count"] ** 2, ticks)
    assert_mean(np.append(squares, np.zeros(20 * 400 - len(squares))), variance(scale) / 2)  # the half above zero


@pytest.mark.parametrize("allocator", ["auto", "sample", "uniform"])
def test_a_path_that_starts_inside_a_tick_loses_epsilon_at_most(allocator):
    crowd = [(person, 60 * tick, person % 4) for person in range(800) for tick in range(20)]
    path = [("x", second, 0) for second in (30, 90, 150, 210, 270, 310)]  # under five minutes, in six ticks
    counts = [
        replay(rows, end=20, window=5, **PLAIN).output.eval("noisy_count * (end_time - start_time).dt.seconds").sum()
        for rows in (crowd, crowd + path)
    ]
    assert counts[1] - counts[0] == 6 * 60
    spent = spending(replay(crowd + path, end=20, window=5, allocator=allocator))
    assert 0.9 < spent.rolling(6).sum().max() <= 1 + 1e-12


def test_one_fix_gives_the_same_kind_of_release_as_two():
    one, two = (replay([("a", 90, 0), ("b", 90, 1)][:rows], allocator="sample", seed=3) for rows in (1, 2))
    assert one.statement.to_dict() == two.statement.to_dict()
    assert "Diagnostics" in one.private.diagnostics().to_html()


def test_the_order_and_repetition_of_rows_do_not_matter():
    fixes = streams.fixes([*CROWD, (0, 0, 2), (0, 0, 3)])
    mixed = pd.concat([fixes, fixes]).sample(frac=1, random_state=1)
    pd.testing.assert_frame_equal(replay(fixes, seed=1, epsilon=5).output, replay(mixed, seed=1, epsilon=5).output)


def test_a_slow_feed_is_refused_with_its_remedies():
    slow = [row for row in CROWD if row[1] % 120 == 0]
    with pytest.raises(InputError, match=r"every 120 s.*STEP to 120.*HOLD to 1"):
        replay(slow)
    assert stretches(replay(slow, hold=1, **PLAIN)) == [("z0", 0, 4, 30), ("z1", 4, 10, 30)]


def test_slips_that_would_give_noise_alone_are_refused():
    with pytest.raises(InputError, match="None of the fixes lies between START and END"):
        replay(start=600, end=610)
    with pytest.raises(InputError, match="300 were left out: they have no person id"):
        replay(streams.fixes(CROWD).assign(person=None))
    degrees = streams.fixes(CROWD).to_crs(4326)
    swapped = pd.DataFrame(degrees.drop(columns="geometry")).assign(lat=degrees.geometry.x, lon=degrees.geometry.y)
    with pytest.raises(InputError, match="swapped"):
        replay(swapped)
    with pytest.raises(InputError, match="Too many time steps"):
        replay(end=10**7)


def test_row_numbers_pass_for_people_only_where_the_unit_is_one_fix():
    numbered = streams.fixes(CROWD).assign(person=range(len(CROWD)))
    with pytest.raises(InputError, match="UNIT=fix"):
        replay(numbered)
    result = replay(pd.concat([numbered, numbered]), unit="fix", ledger=Ledger(), **PLAIN)
    assert stretches(result) == [("z0", 0, 4, 60), ("z1", 4, 10, 60)]
    facts = result.statement.to_dict()
    assert facts["unit"] == "one fix" and "a path is not protected" in facts["not_protected"][0]
    with pytest.raises(InputError, match="UNIT=person"):
        replay(numbered, unit="fix", hold=1)


def test_a_stated_zone_gives_instants():
    start = replay(clock=Clock("Asia/Kolkata"), **PLAIN).output["start_time"][0]
    assert start == pd.Timestamp("2026-05-04T02:30Z")


def test_the_diagnostics_say_whose_journeys_outlast_the_window():
    result = replay([*CROWD, *((f"short {n}", 0, 0) for n in range(10))], window=4, allocator="uniform")
    facts = {fact.key: fact.value for fact in result.private.diagnostics().facts}
    assert (facts["outlast"], facts["outlast_epsilon"]) == (0.75, pytest.approx(2))
    assert "single position only" in replay(granularity="event").statement.to_html()


def test_memory_does_not_grow_with_ticks_times_cells():
    city, peaks = sample_city(1), []
    for end in ("2026-03-02T07:00", "2026-03-03T02:00"):
        tracemalloc.start()
        streets = city.streets.to_frame()
        fix = streets[:1].assign(person="a", time="2026-03-02T06:00")
        replay_trajectory_stream(fix, "person", "time", streets, "2026-03-02T06:00", end)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 1140 * len(city.streets.table)  # under a byte for each added cell and tick


def test_the_sample_citys_map_shows_the_main_roads_and_the_peak():
    city = sample_city()
    arguments = ("vehicle_id", "timestamp", city.streets.to_frame(), "2026-03-02T06:00", "2026-03-02T10:00")
    rows = replay_trajectory_stream(city.positions.to_frame(), *arguments, cell_id_field="segment_id", seed=0).output
    early, peak = (
        rows[(rows["start_time"] <= time) & (rows["end_time"] > time)].merge(city.streets.table)
        for time in ("2026-03-02T06:30", "2026-03-02T08:15")
    )
    fixes = city.positions.to_frame().query("'2026-03-02 08:00' <= timestamp < '2026-03-02 08:30'")
    true = np.bincount(Snapper(city.streets.geometry, WGS84, 50).cells(fixes.get_coordinates().to_numpy(), WGS84))
    assert city.streets.table["segment_id"][np.argsort(true)[-100:]].isin(peak["segment_id"]).mean() > 0.8
    assert (peak["road_class"] == "main").mean() > 0.9
    assert peak["noisy_count"].sum() > 3 * early["noisy_count"].sum()


def test_a_later_run_resumes_the_window_of_an_earlier_one():
    runs = [
        replay(start=start, end=end, window=4, allocator="sample", ledger=Ledger()) for start, end in ((0, 5), (5, 10))
    ]
    assert spending(*runs).rolling(5).sum().max() == 1
    assert runs[1].statement.to_dict()["ledger_total"] == 1


def test_a_segment_feed_and_a_feed_of_moves_share_one_window():
    manage_ledger(Ledger(), ceiling=1)
    options = {"allocator": "uniform", "granularity": "w-event", "ledger": Ledger()}
    replay(epsilon=0.5, window=5, **options)
    with pytest.raises(BudgetError, match="ceiling"):
        replay(epsilon=0.6, window=5, measure="moves", **options)
    assert replay(epsilon=0.5, window=5, measure="moves", **options).statement.to_dict()["ledger_total"] == 1


class TestLiveFeed:
    @pytest.fixture
    def batch(self, tmp_path):
        options = {"state": tmp_path / "feed.npz", "ledger": Ledger(), "window": 4}
        return lambda start, end, rows=CROWD, **more: replay(rows, start, end, **options | more)

    def test_batches_give_what_one_run_would(self, batch):
        slow = [row for row in CROWD if row[1] % 180 == 0]
        parts = [stretches(batch(start, start + 2, slow, hold=2, **PLAIN)) for start in range(0, 8, 2)]
        assert parts == [[("z0", 0, 2, 30)], [("z0", 2, 4, 30)], [("z0", 4, 6, 30)], [("z1", 6, 8, 30)]]

    @pytest.mark.parametrize("allocator", ["auto", "sample", "absorption"])
    def test_the_window_holds_across_runs_crashes_and_a_lost_state(self, batch, tmp_path, monkeypatch, allocator):
        batch(0, 3, allocator=allocator)
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(FeedState, "save", lambda *_: 1 / 0)
            batch(3, 5, allocator=allocator)
        assert spending(batch(3, 7, allocator=allocator)).index[0] == pd.Timestamp(minute(5))
        (tmp_path / "feed.npz").unlink()
        assert spending(batch(0, 9, allocator=allocator)).index[0] == pd.Timestamp(minute(7))
        batch(11, 16, allocator=allocator)
        assert 0.4 < manage_ledger(Ledger()).figures["total_per_window"] <= 1

    def test_the_ledger_lists_a_long_feed_as_one_row_with_the_same_totals(self, batch, monkeypatch):
        for start in (0, 2, 4):
            batch(start, start + 2)
        full = manage_ledger(Ledger())
        monkeypatch.setattr(manage, "_MOST_BATCHES_LISTED", 2)
        short = manage_ledger(Ledger())
        (row,) = short.output.itertuples()
        assert (len(full.output), row.entry, row.status) == (3, 3, "counted: 3 batches since entry 1")
        assert row.period == f"from {pd.Timestamp(minute(0))} until {pd.Timestamp(minute(6))}"
        assert short.figures == full.figures

    def test_a_released_tick_is_never_drawn_again(self, batch):
        batch(0, 5, ledger=None)
        with pytest.raises(InputError, match="never drawn twice"):
            batch(0, 5, ledger=None)

    def test_of_two_runs_at_once_only_one_is_released(self, batch, monkeypatch):
        batch(0, 5)
        monkeypatch.setattr(Ledger, "streams_since", lambda *_: {})  # as if both had started before either ended
        with pytest.raises(BudgetError, match="Another run"):
            batch(0, 5, state=Ledger().path.with_name("other.npz"))

    def test_an_end_in_the_future_or_far_ahead_is_refused_and_costs_nothing(self, batch):
        batch(0, 5)
        tomorrow = (pd.Timestamp.now() - streams.START) // pd.Timedelta(minutes=1) + 2 * 24 * 60
        with pytest.raises(InputError, match="in the future"):
            batch(tomorrow, tomorrow + 5, max_advance=10**6)
        for start in (5, 3000):
            with pytest.raises(InputError, match="MAX_ADVANCE to 50"):
                batch(start, 3005)
        assert spending(batch(5, 10)).index[0] == pd.Timestamp(minute(5))

    def test_a_feed_that_went_too_far_goes_on_under_a_new_name(self, batch, tmp_path):
        batch(0, 3005, max_advance=51, allocator="uniform", estimate=False)
        options = {"allocator": "uniform", "state": tmp_path / "second.npz"}
        with pytest.raises(InputError, match="new FEED_NAME"):
            batch(5, 10, **options)
        assert batch(5, 10, feed_name="second", **options).statement.to_dict()["ledger_total"] == 2
        assert len(spending(batch(10, 12, feed_name="second", **options))) == 2
        with pytest.raises(InputError, match="FEED_NAME differs"):
            batch(12, 14, **options)

    def test_a_state_that_cannot_be_saved_is_refused_before_the_debit(self, batch, tmp_path, monkeypatch):
        def read_only(name, flags, *mode, real=os.open):  # permissions do not stop the superuser
            if flags & os.O_CREAT and "feed.npz" in str(name):
                raise PermissionError(13, "Permission denied")
            return real(name, flags, *mode)

        with monkeypatch.context() as patch, pytest.raises(InputError, match=r"Permission denied\. Nothing was spent"):
            patch.setattr(os, "open", read_only)
            batch(0, 5)
        assert len(spending(batch(0, 5))) == 5
        assert [file.name for file in tmp_path.glob("*feed*")] == ["feed.npz"]

    @pytest.mark.parametrize(
        "rows",
        [
            "".join(f"x,{minute(2 * n)},3.01,45.155\n" for n in range(8)),  # reports every second tick
            f"x,{minute(1)},181,91\n",
            f"x,{minute(1)},45.155,3.01\n" * 150,
            f"x,{minute(1)},1e308,nan\nx,{minute(2)},east,\n",
            "x,soon,3.01,45.155\nx,9999-12-31T00:00,3.01,45.155\nx,1777881600,3.01,45.155\nx,,3.01,45.155\n" * 50,
            f"x,{minute(1)}+02:00,3.01,45.155\nx,04/05/2026 08:01,3.01,45.155\n",
            f'"x,{minute(1)},3.01,45.155\nx,{minute(1)},3.01,45.155,1,2\nx\n\xff\x00,{minute(1)},3,45\n',
            "".join(f"{n},{minute(1)},3.01,45.155\n" for n in range(1000, 1300)),
        ],
        ids=["slow", "off the globe", "swapped", "not numbers", "not times", "other formats", "broken", "seen once"],
    )
    @pytest.mark.parametrize("others", [0, 3])
    def test_no_rows_decide_whether_a_batch_exists(self, tmp_path, rows, others):
        file, usual = tmp_path / "batch.csv", "".join(f"{n},{minute(1)},3.02,45.155\n" for n in range(others))
        for number, text in enumerate((usual, rows + usual)):
            options = {"state": tmp_path / f"{number}.npz", **PLAIN}
            replay([], -1, 0, **options)  # the first batch of a feed can be refused
            file.write_bytes(f"person,time,lon,lat\n{text}".encode("latin-1"))
            arguments = (file, "person", "time", streams.squares(), minute(0), minute(16))
            output = replay_trajectory_stream(*arguments, **options).output
            assert output.query("cell_id == 2")["noisy_count"].tolist() == [others] * bool(others)

    def test_an_empty_file_in_a_folder_does_not_stop_the_others(self, tmp_path):
        (folder := tmp_path / "batch").mkdir()
        (folder / "a.csv").touch()
        (folder / "b.csv").write_text(f"person,time,lon,lat\n1,{minute(1)},3.02,45.155\n")
        arguments = (folder, "person", "time", streams.squares(), minute(0), minute(16))
        output = replay_trajectory_stream(*arguments, state=tmp_path / "feed.npz", **PLAIN).output
        assert output.query("cell_id == 2")["noisy_count"].tolist() == [1]

    def test_the_same_rows_in_many_feeds_do_not_stop_a_batch(self, batch, tmp_path):
        for name in "abc":
            assert len(spending(batch(0, 2, epsilon=4, feed_name=name, state=tmp_path / f"{name}.npz"))) == 2

    def test_a_stale_file_is_named_in_private_and_nowhere_else(self, batch):
        stale, ending = batch(20, 30), batch(0, 20, state=Ledger().path.with_name("other.npz"), ledger=None)
        assert (
            [line for line in stale.private.warnings if "INPUT is up to date" in line] == stale.private.warnings != []
        )
        assert "10 time steps follow it" in ending.private.warnings[0]
        assert "too few" not in stale.statement.to_html() and "up to date" not in stale.statement.to_html()

    def test_other_settings_and_a_damaged_state_are_refused(self, batch, tmp_path):
        batch(0, 5)
        with pytest.raises(InputError, match=r"EPSILON differs.*it was 1"):
            batch(5, 10, epsilon=2)
        state = tmp_path / "feed.npz"
        assert "PRIVATE" in str(np.load(state, allow_pickle=False)["PRIVATE"])
        assert state.stat().st_mode & 0o077 == 0 or os.name == "nt"
        state.write_bytes(state.read_bytes()[:-200])
        with pytest.raises(InputError, match="damaged"):
            batch(5, 10)
