"""What TIDES and GTFS-ride tables mean beyond their columns."""

from .base import Table, fold

ENTRY_ACTIONS = ("Enter", "Transfer entrance")
EXIT_ACTIONS = ("Exit", "Transfer exit")
_FARE_FIELDS = ("transaction_id", "event_timestamp", "token_id", "service_date", "fare_capped", "num_riders")


def has_visits(table: Table) -> bool:
    """Whether each row is one vehicle's call at a stop: TIDES stop_visits or GTFS-ride board_alight."""
    signatures = (("trip_id_performed", "trip_stop_sequence"), ("trip_id", "stop_sequence", "record_use"))
    return any(all(map(table.find, names)) for names in signatures)


def fare_actions(table: Table) -> str | None:
    """The field that tells boardings from exits and top-ups, if this is a TIDES fare_transactions table."""
    return table.find("fare_action") if table.find(*_FARE_FIELDS) else None


def group_size_field(table: Table) -> str | None:
    """In TIDES fare_transactions, one tap can pay for several people."""
    return table.find("num_riders") if fare_actions(table) else None


def vehicle_trip_field(table: Table) -> str | None:
    """In TIDES fare_transactions, the trip of the vehicle on which a tap was made."""
    return table.find("trip_id_performed") if fare_actions(table) else None


def second_door_field(table: Table, field: str) -> str | None:
    """TIDES stop_visits splits boardings between `boarding_1` and `boarding_2`, and alightings likewise."""
    is_first = fold(field) in ("boarding_1", "alighting_1") and has_visits(table)
    return table.find(f"{fold(field)[:-1]}2") if is_first else None
