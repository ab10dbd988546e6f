"""A table of trips as an agency holds it, with all that is public about it. No row is read until `read`."""

from collections.abc import Callable, Mapping

import numpy as np

from ..checks import one_of, positive
from ..errors import InputError
from ..period import Period
from ..privacy import units
from ..progress import Progress
from ..publishing.tracking import refuse_made_from_records, refuse_used_places_only
from ..reading.clock import Clock
from ..reading.columns import Times
from ..reading.dates import date_field
from ..reading.place_list import Places
from ..reading.records import Column
from ..reading.stand_in import refuse_stand_in
from ..reading.standards import fare_actions, group_size_field, vehicle_trip_field
from ..reading.table import Source, Table, as_table
from ..reading.tap_kinds import Exits
from ..report.model import words
from .columns import Cards, Groups, Parties, RowNumbers, TextHashes
from .ends import NEAREST, Located, end_columns, segment_list, trip_places
from .options import NO_CARD_RULES, UNITS, TripOptions, value_list
from .other_ends import refuse_places_of_any_end
from .records import OfExit, Pairing, TripReader, Trips

_FIELD_OPTIONS = ("time_field", "destination_field", "tap_field", "group_field", "origin_x_field", "origin_y_field")
_MAX_TRIP_MINUTES = 240
_SHORTEST_DAY = 23 * 60  # minutes; a longer trip could span a whole day that the unit hides
_MODE_FIELDS = ("mode", "transport_mode", "route_type")
_ENTRY_WORDS = ("entry", "enter", "in", "on", "tap on", "tap in", "check in", "boarding")
_EXIT_WORDS = ("exit", "out", "off", "tap off", "tap out", "check out", "alighting")


class TripSource:
    """`wants_destinations` has them found where a standard or the usual names say what they are.

    `within` a period, a time field that was not picked is found by its name.
    `stops` may be a list that was read already, such as a feed's. It is then taken to be public.

    Public attributes: `stops` and `places` (see `TripPlaces`), `groups` (the categories; empty if there are none),
    `has_destinations`, `by_rider` (False if the unit is one trip, so the cap must be 1), and `time_field`.
    """

    def __init__(
        self,
        taps: Source,
        person_field: str | None,
        origin_field: str | None,
        stops: Source | Places | None,
        stop_id_field: str | None,
        options: TripOptions,
        *,
        wants_destinations: bool = False,
        within: tuple[Clock, Period] | None = None,
    ) -> None:
        if unknown := set(options) - set(TripOptions.__annotations__):
            raise TypeError(f"privatize_trips() got an unexpected keyword argument {min(unknown)!r}")
        self.table = table = as_table(taps)
        self._options, self.person_field = options, person_field
        named = (options.get(name) for name in _FIELD_OPTIONS)
        table.expect([person_field, origin_field, *(str(name) for name in named if name)])
        self._unit = one_of("UNIT", options.get("unit", UNITS[0]), UNITS)
        self.by_rider = self._unit != "trip"
        if self.by_rider and not person_field:
            raise InputError(
                "Set PERSON_FIELD to the card or the rider. If the records have neither, set UNIT to trip: "
                "the release then hides one trip, not a rider."
            )
        self._kinds = _tap_kinds(table, options, wants_destinations)
        self.paired = paired = bool(self._kinds and self._kinds.exits)
        self.time_field = options.get("time_field") or (table.find("event_timestamp") if fare_actions(table) else None)
        self._found_time = date_field(table, *within, trips=True) if within and not self.time_field else None
        self.time_field = self.time_field or self._found_time
        if paired and not (person_field and self.time_field):
            raise InputError("Entries are paired with exits by card and time. Set PERSON_FIELD and TIME_FIELD.")
        if self._unit in units.DAYS_OF and not self.time_field:
            raise InputError(f"UNIT={self._unit} needs TIME_FIELD.")
        if self._unit in units.DAYS_OF and paired and self.longest_trip >= _SHORTEST_DAY:
            raise InputError(f"With UNIT={self._unit}, MAX_TRIP_MINUTES must be under {_SHORTEST_DAY:,}.")

        self._no_card_ids = value_list("NO_CARD_IDS", options.get("no_card_ids"))
        self._no_card_counted = one_of("NO_CARD", options.get("no_card", NO_CARD_RULES[0]), NO_CARD_RULES) == "count"
        self._cards = Cards(
            table,
            person_field if self.by_rider or paired else None,
            riders=self.by_rider,
            no_card_ids=self._no_card_ids,
            counted=self._no_card_counted or not self.by_rider,
            others=[origin_field, options.get("destination_field"), self.time_field],
        )
        self.groups = value_list("GROUP_VALUES", options.get("group_values"))
        group_field = options.get("group_field")
        if bool(group_field) != bool(self.groups):
            raise InputError(
                "Set both GROUP_FIELD and GROUP_VALUES. The categories are published, so they are never taken from "
                "the records: a rare one would show that its rider travelled."
            )
        self._groups = Groups(table, group_field, self.groups, required=not paired) if group_field else None

        ready = self._ready = stops if isinstance(stops, Places) else None
        lists = {
            "STOPS": None if isinstance(stops, Places) else stops,
            "SEGMENTS": options.get("segments"),
            "ZONES": options.get("zones"),
        }
        tables = {name: as_table(source) for name, source in lists.items() if source is not None}
        if "SEGMENTS" in tables and stops is not None:
            raise InputError("Trips are counted at STOPS or on SEGMENTS. Set one of them.")
        for name, listing in tables.items():
            refuse_stand_in(table, listing, name, person_field=person_field, private_fields=[self.time_field])
        listed = segment_list(tables["SEGMENTS"], options, origin_field) if "SEGMENTS" in tables else ready
        self.found = found = trip_places(
            tables.get("STOPS", listed), stop_id_field, tables.get("ZONES"), options, origin_field
        )
        self.stops, self.places = found.stops, found.places
        self.ends = end_columns(table, origin_field, found, options, paired=paired, wanted=wants_destinations)
        self.has_destinations = paired or self.ends[1] is not None

    def unit_in(self, clock: Clock) -> units.Unit:
        """For the charge and the statement."""
        if not self.by_rider:
            return units.records(1, "one trip of one passenger")
        without_card = ", or one trip made without a card" * self._no_card_counted
        if self._unit in units.DAYS_OF:
            return units.rider_days(self._unit, clock.tz, without_card)
        return units.person(f"one rider (a card, with all of its trips){without_card}")

    @property
    def busiest_ids(self) -> list[tuple[str, int]]:
        """Private: after `read`, the ids with the most records, and their numbers of records."""
        return self._cards.busiest()

    @property
    def log(self) -> list[str]:
        return [f"Trips were kept or left out by their {self._found_time!r}."] * bool(self._found_time)

    @property
    def not_protected(self) -> list[str]:
        """Lines for the statement."""
        if not self.by_rider:
            return ["A rider. The publisher declared the unit to be one trip, so each trip of a person adds its ε."]
        cash = ["A person who makes several trips without a card. Each such trip adds its own ε."]
        return ["A person with several cards, or a household that travels together. Each card adds its own ε."] + (
            cash * self._no_card_counted
        )

    @property
    def assumed_public(self) -> list[str]:
        """Lines for the statement."""
        lists = {
            "stop": "The list of stops, with their ids and positions, including stops that nobody used.",
            "segment": "The kerb or road segments, with their ids and lines, including those that nobody used.",
            "zone": "The zones, with their ids and outlines.",
            "cell": "The grid, and the area that it covers.",
        }
        kept = self.stops.kept_fields
        return [
            *(lists[noun] for noun in dict.fromkeys([self.stops.noun, self.places.noun])),
            *([f"The kept fields, published as they are: {words(kept)}."] if kept else []),
            *([f"The categories: {words(self.groups)}."] if self.groups else []),
        ]

    @property
    def notes(self) -> list[str]:
        """Lines for the statement, on which trips are counted. They follow from the parameters alone."""
        noun = self.stops.noun
        place = f"at a listed {noun}" if noun in NEAREST else f"in a {noun}"
        lines = [f"Trips that do not start {place} are not counted."]
        if self.by_rider:
            marked = ", such as cash fares, which the publisher marked by their id," * bool(self._no_card_ids)
            fate = "count as one rider each" if self._no_card_counted else "are not counted"
            lines.append(f"Trips without a card{marked} {fate}.")
        if self.groups:
            lines.append("Trips of any other category than those listed are not counted.")
        if self.paired:
            infers = self._options.get("infer_destinations")
            otherwise = "its destination is inferred" if infers else "it counts as a boarding only"
            lines.append(
                f"A trip ends at the card's next tap, if that is an exit within {self.longest_trip:g} minutes. "
                f"Otherwise {otherwise}."
            )
            if not self.by_rider:
                lines.append("An id with several trips is not counted.")
            if vehicle_trip_field(self.table):
                lines.append("An entry and an exit on the same trip of a vehicle are paired first.")
        if group_size_field(self.table):
            lines.append("A tap that pays for several passengers counts as that many trips.")
        return lines

    @property
    def longest_trip(self) -> float:
        return float(positive("MAX_TRIP_MINUTES", self._options.get("max_trip_minutes") or _MAX_TRIP_MINUTES))

    def read(
        self,
        clock: Clock,
        period: Period,
        from_times: Mapping[str, Callable[[np.ndarray], np.ndarray]],
        progress: Progress,
        *,
        dates_suffice: bool = False,
        more: Mapping[str, Column] | None = None,
        of_exit: OfExit | None = None,
    ) -> Trips:
        """The true trips. `from_times` makes more columns, such as "band", from the instants at which they start.

        Of `more` columns, a trip that is paired keeps the values of its entry. `of_exit` is for a caller that
        goes on to complete the trips, and that says itself how many have no destination.
        """
        table, times, pairing, mode = self.table, None, None, None
        if self.paired:
            mode = self._options.get("pair_field") or table.find(*_MODE_FIELDS)
            pairing = Pairing(round(60_000 * self.longest_trip), period, mode, of_exit or {})
        if self.time_field and (pairing or from_times or period.start is not None or period.end is not None):
            # A trip belongs to the period by its entry, so pairing needs the rows outside the period too.
            span = Period() if pairing else period
            times = Times(table, self.time_field, clock, span, dates_suffice=dates_suffice and not pairing)
        party, vehicle_trip = group_size_field(table), vehicle_trip_field(table) if pairing else None
        columns: dict[str, Column | None] = {
            "exit": self._kinds,
            "person": self._cards,
            "time": times,
            "origin": self.ends[0],
            "destination": self.ends[1],
            "group": self._groups,
            "party": Parties(table, party) if party else None,
            "mode": TextHashes(table, mode) if mode else None,
            "vehicle_trip": TextHashes(table, vehicle_trip) if vehicle_trip else None,
            "row": RowNumbers(table) if pairing else None,
            **(more or {}),
        }
        reader = TripReader(self._cards, self.stops.noun, pairing, from_times, self.by_rider, complete=of_exit is None)
        trips = reader.read(table, columns, progress)
        if self.stops.noun != "cell" and self._ready is None:
            self._refuse_places_from_trips(trips, progress)
        return trips

    def _refuse_places_from_trips(self, trips: Trips, progress: Progress) -> None:
        """A list may have been made from either end of the trips or from both, in the period or in the whole table."""
        stops, size, parameter = self.stops, len(self.stops), f"{self.stops.noun.upper()}S"
        sides = {"boardings": "origin"} | ({"alightings": "destination"} if self.has_destinations else {})
        ends = [[end] for end in sides.values()] + ([list(sides.values())] if self.has_destinations else [])
        riders = trips.batches.sum(lambda batch: np.array([batch.riders_at(some, size) for some in ends]))
        rows_at = [column.rows_at for column in self.ends if column]
        rows_on = [column.rows_on for column in self.ends if isinstance(column, Located)]
        of_both = [np.sum(rows, axis=0) for rows in (rows_at, rows_on) if len(rows) > 1]
        refuse_used_places_only(stops.noun, parameter, [*riders, *rows_at, *rows_on, *of_both])
        if not self.has_destinations:
            person = self._cards.field if self.by_rider else None
            refuse_places_of_any_end(self.table, self.found, self.ends[0], riders[0], person, self._options, progress)

        totals = trips.batches.sum(lambda batch: np.array([batch.trips_at(end, size) for end in sides.values()]))
        refuse_made_from_records(stops, parameter, dict(zip(sides, totals, strict=True)), ids_in_records=not rows_on)
        if self.places is not stops and self.places.noun == "zone":
            by_zone = [np.bincount(self.places.of_stop[:-1], total, len(self.places) + 1)[:-1] for total in totals]
            refuse_made_from_records(self.places, "ZONES", dict(zip(sides, by_zone, strict=True)))


def _tap_kinds(table: Table, options: TripOptions, wants_destinations: bool) -> Exits | None:
    field = options.get("tap_field")
    entries = value_list("ENTRY_VALUES", options.get("entry_values"))
    exits = value_list("EXIT_VALUES", options.get("exit_values"))
    if not (entries or exits) and (not field or table.field(field) == fare_actions(table)):
        has_own = options.get("destination_field") or options.get("destination_x_field")
        return Exits.of_standard(table, with_exits=bool(field or wants_destinations) and not has_own)
    if not field or (exits and not entries):
        raise InputError("EXIT_VALUES needs ENTRY_VALUES, and both need TAP_FIELD.")
    if {value.casefold() for value in entries} & {value.casefold() for value in exits}:
        raise InputError("A value cannot be in both ENTRY_VALUES and EXIT_VALUES.")
    return Exits(table.field(field), *((entries, exits) if entries else (_ENTRY_WORDS, _EXIT_WORDS)))
