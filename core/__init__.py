"""Every algorithm on DataFrames, GeoDataFrames, CSV files and arrays, without QGIS.

Names are imported on first use, so that one job never pays for the libraries of another.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_HOMES = {
    "Analysis": "result",
    "BudgetError": "errors",
    "Clock": "reading.clock",
    "Coordinates": "reading.table",
    "Extent": "reading.squares",
    "EarlierRelease": "stream.earlier",
    "Feed": "stream.mechanism.feed",
    "FeedState": "stream.state",
    "InputError": "errors",
    "Ledger": "privacy.ledger",
    "Release": "result",
    "Result": "result",
    "as_table": "reading.table",
    "assess_risk": "risk.assess",
    "choose_epsilon": "planning.choice",
    "cloak_timestamps": "cloaking.release",
    "cloaking_window_band": "cloaking.band",
    "create_sample_data": "sample.city",
    "discrete_laplace": "privacy.noise",
    "manage_ledger": "spending.manage",
    "preview_trips": "planning.preview",
    "privatize": "releases",
    "privatize_loads": "loads.release",
    "privatize_stop_counts": "stops.release",
    "privatize_traffic": "traffic.release",
    "privatize_trips": "trips.release",
    "replay_counts": "stream.mechanism.replay",
    "replay_trajectory_stream": "stream.replay",
    "sample_city": "sample.city",
    "summarize_release": "summary.release",
}


if TYPE_CHECKING:
    from .cloaking.band import cloaking_window_band as cloaking_window_band
    from .cloaking.release import cloak_timestamps as cloak_timestamps
    from .errors import BudgetError as BudgetError
    from .errors import InputError as InputError
    from .loads.release import privatize_loads as privatize_loads
    from .planning.choice import choose_epsilon as choose_epsilon
    from .planning.preview import preview_trips as preview_trips
    from .privacy.ledger import Ledger as Ledger
    from .privacy.noise import discrete_laplace as discrete_laplace
    from .reading.clock import Clock as Clock
    from .reading.squares import Extent as Extent
    from .reading.table import Coordinates as Coordinates
    from .reading.table import as_table as as_table
    from .releases import privatize as privatize
    from .result import Analysis as Analysis
    from .result import Release as Release
    from .result import Result as Result
    from .risk.assess import assess_risk as assess_risk
    from .sample.city import create_sample_data as create_sample_data
    from .sample.city import sample_city as sample_city
    from .spending.manage import manage_ledger as manage_ledger
    from .stops.release import privatize_stop_counts as privatize_stop_counts
    from .stream.earlier import EarlierRelease as EarlierRelease
    from .stream.mechanism.feed import Feed as Feed
    from .stream.mechanism.replay import replay_counts as replay_counts
    from .stream.replay import replay_trajectory_stream as replay_trajectory_stream
    from .stream.state import FeedState as FeedState
    from .summary.release import summarize_release as summarize_release
    from .traffic.release import privatize_traffic as privatize_traffic
    from .trips.release import privatize_trips as privatize_trips
else:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
