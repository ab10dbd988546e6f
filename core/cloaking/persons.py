"""Whether a field really names people. If it names taps, one rider passes for many, and nothing protects them."""

from ..errors import InputError
from ..reading.table import fold

_RECORD_IDS = ("transaction_id", "tap_id", "record_id", "fid", "ogc_fid", "objectid")
_FEWEST_TO_TELL = 1000  # records


def refuse_non_person(person_field: str, *stops_and_times: str | None) -> None:
    if person_field in stops_and_times:
        raise InputError(f"PERSON_FIELD must be the card or the rider, not the stop or the time ({person_field!r}).")
    if fold(person_field) in _RECORD_IDS:
        raise InputError(
            f"PERSON_FIELD must be the card or the rider, and {person_field!r} numbers the records. "
            "In TIDES, pick token_id."
        )


def doubts(people: int, records: int) -> list[str]:
    """Single tickets never repeat either, so this cannot be a refusal."""
    if people < records or records < _FEWEST_TO_TELL:
        return []
    return ["No person id occurs twice. If PERSON_FIELD numbers taps and not cards, riders are not protected."]
