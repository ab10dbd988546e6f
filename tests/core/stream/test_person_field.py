"""A field that numbers rows or trips does not pass for the person."""

import numpy as np
import pytest

from support import streams
from support.streams import minute
from transit_privacy.core import InputError, Ledger, manage_ledger, privatize_traffic, replay_trajectory_stream


def fixes(ids, start, end):
    """300 in each minute."""
    return streams.fixes((name, 60 * (start + row // 300), 0) for row, name in enumerate(ids[: 300 * (end - start)]))


@pytest.fixture
def batch(tmp_path):
    def run(ids, start, end):
        arguments = (fixes(ids, start, end), "person", "time", streams.squares(), minute(start), minute(end))
        return replay_trajectory_stream(*arguments, state=tmp_path / "feed.npz", ledger=Ledger())

    return run


@pytest.mark.parametrize(("ids", "minutes"), [(np.arange(1500) + 7000, 1), (np.arange(1500) * 7919 % 10_007, 5)])
def test_row_numbers_are_refused_before_a_feed_has_a_state(batch, tmp_path, ids, minutes):
    with pytest.raises(InputError, match="as row numbers do"):
        batch(ids, 0, minutes)
    assert not (tmp_path / "feed.npz").exists()
    assert manage_ledger(Ledger()).output.empty


@pytest.mark.parametrize(("vehicles", "minutes"), [(np.arange(300) * 3, 1), (np.arange(300), 2), (np.arange(300), 5)])
def test_a_real_fleet_starts_and_no_later_batch_is_refused(batch, tmp_path, vehicles, minutes):
    batch(np.tile(vehicles, 5), 0, minutes)
    assert "occur only once" in " ".join(batch(np.arange(1500), minutes, 10).private.warnings)
    (tmp_path / "feed.npz").unlink()
    assert len(batch(np.arange(1500), 10, 15).layers["budget"].table) == 5


@pytest.mark.parametrize("field", ["trip_id", "TripID", "trip_id_performed", "ride_id"])
def test_an_id_of_trips_is_no_person(field):
    rows = fixes(np.tile(np.arange(300), 5), 0, 5).rename(columns={"person": field})
    arguments = (rows, field, "time", streams.street_grid(3), minute(0), minute(60))
    with pytest.raises(InputError, match="numbers the trips"):
        privatize_traffic(*arguments, unit="person")
    with pytest.raises(InputError, match="numbers the trips"):
        replay_trajectory_stream(*arguments)
