"""Sizes past which a run is refused at once, rather than left to exhaust the machine."""

from dataclasses import dataclass

from .errors import InputError


@dataclass(frozen=True)
class Limit:
    most: int
    what: str
    remedy: str

    def check(self, amount: float) -> None:
        if amount > self.most:
            raise InputError(f"Too many {self.what}: {amount:,.0f}, over the limit of {self.most:,}. {self.remedy}")


RECORDS = Limit(500_000_000, "rows of records", "Split the period, or aggregate in a database first.")
TABLE_ROWS = Limit(20_000_000, "rows in a table that is held whole", "Split it, or aggregate it first.")
TICKS = Limit(2_000_000, "time steps", "Check START and END, or lengthen STEP.")
CELL_TICKS = Limit(20_000_000_000, "time steps × cells", "Shorten the period, lengthen STEP or use fewer cells.")
ZONE_PAIRS = Limit(2_000_000, "pairs of cells within one time step's travel", "Use zones, not road segments, as CELLS.")
TRIP_CELLS = Limit(5_000_000, "places × time intervals", "Widen TIME_BAND, shorten the period, or use ZONES.")
GRID_SQUARES = Limit(200_000, "squares in the grid", "Raise CELL_SIZE, or use a smaller area.")
OUTPUT_ROWS = Limit(20_000_000, "output rows", "Shorten the period, or use coarser places or times.")
# The model keeps more trips in each row to stay within this limit. It is refused only if that is not enough.
MODEL_ROWS = Limit(
    20_000_000,
    "rows of origin, destination and time in the model",
    "Use ZONES or CELL_SIZE, widen TIME_BAND, or skip OUTPUT_MODEL, OUTPUT_CORRIDORS and OUTPUT_OD. No ε was spent.",
)
CLOAKED_ROWS = Limit(30_000_000, "cloaked records", "Cloak a shorter period at a time.")
GTFS_BYTES = Limit(8_000_000_000, "unpacked bytes in the GTFS feed", "Cut the feed down to one region.")
FREQUENCY_TRIPS = Limit(2_000_000, "trips from frequencies.txt", "Check its times and headway_secs.")
STOP_TIMES = Limit(25_000_000, "stop times or departures on the days read", "Cut the feed down to one region.")
