"""Every algorithm on DataFrames, GeoDataFrames, CSV files and arrays, without QGIS.

Names are imported on first use, so that one job never pays for the libraries of another.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "BudgetError": "errors",
    "Clock": "reading.clock",
    "Coordinates": "reading.table",
    "InputError": "errors",
    "Ledger": "privacy.ledger",
    "Result": "result",
    "as_table": "reading.table",
    "assess_risk": "risk.assess",
    "cloak_timestamps": "cloaking.release",
    "cloaking_window_band": "cloaking.band",
    "manage_ledger": "privacy.ledger.manage",
    "choose_epsilon": "planning.choice",
    "privatize_trips": "trips.release",
    "privatize_stop_counts": "stops.release",
    "create_sample_data": "sample.city",
    "sample_city": "sample.city",
    "Feed": "stream.mechanism.feed",
    "FeedState": "stream.state",
    "replay_counts": "stream.mechanism.replay",
    "replay_trajectory_stream": "stream.replay",
    "discrete_laplace": "privacy.noise",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
