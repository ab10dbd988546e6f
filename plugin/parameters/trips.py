"""The parameters that say how the rows of a table become trips. The core takes them as `TripOptions`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from qgis.core import QgsProcessingParameterExtent

from .. import parameters as p
from ..resources import tr
from . import Parameter, common

if TYPE_CHECKING:
    from ..inputs import Inputs


def records() -> list[Parameter]:
    """The table, its riders and its stops."""
    stops = p.source(
        "STOPS",
        tr("Public stop list"),
        tr(
            "Every stop, including those that nobody used. Never make this list from the taps. Trips with "
            "coordinates can be counted on kerb segments, in zones or in a grid instead."
        ),
        optional=True,
    )
    stops.setMetadata({"usually_needed": True})
    return [
        p.source(
            "INPUT",
            tr("Taps"),
            tr("A row for each trip, or for each entry and exit. A CSV file or TIDES fare_transactions works too."),
        ),
        p.field(
            "PERSON_FIELD",
            tr("Person id"),
            tr("The card or the rider. It is never published. If the records have none, set the unit to one trip."),
            likely=common.LIKELY_CARD,
            optional=True,
        ),
        p.choice(
            "UNIT",
            tr("What is hidden"),
            tr(
                "A day or a week gives better figures the longer the period is, but a regular rider loses ε for "
                "each. It needs the time field and the period. One trip is the weakest promise: choose it only for "
                "records with no id of a card or a rider. The statement says which you chose."
            ),
            {
                "rider": tr("One rider, with all of their trips"),
                "trip": tr("One trip (the records have no rider id)"),
                "rider-day": tr("One day of a rider"),
                "rider-week": tr("One week of a rider"),
            },
        ),
        p.field(
            "ORIGIN_FIELD",
            tr("Boarding stop"),
            tr("The id of the stop. Left empty, trips are placed by their coordinates."),
            likely=common.LIKELY_STOP,
            optional=True,
        ),
        stops,
        p.field(
            "STOP_ID_FIELD",
            tr("Stop id in that list"),
            tr("The taps are matched to it, and it is published. Left empty, it is stop_id."),
            of="STOPS",
            likely=common.LIKELY_STOP_ID,
            optional=True,
        ),
    ]


def details() -> list[Parameter]:
    return [*_categories(), *_cards(), *_entries_and_exits(), *_chains(), *_coordinates()]


def options(inputs: Inputs) -> dict[str, Any]:
    """As `inputs.options()`. With no stop list, X_FIELD, Y_FIELD and their CRS can only mean the trips'."""
    values = inputs.options()
    if values["stops"] is None:
        for own, general in (
            ("origin_x_field", "X_FIELD"),
            ("origin_y_field", "Y_FIELD"),
            ("trip_crs", "COORDINATE_CRS"),
        ):
            values[own] = values[own] or inputs[general]
    return values


def _categories() -> list[Parameter]:
    return [
        p.field(
            "GROUP_FIELD",
            tr("Category"),
            tr("Counts trips apart by mode, fare class or route. It needs the public list of categories."),
            optional=True,
        ),
        p.text(
            "GROUP_VALUES",
            tr("Public list of categories"),
            tr("Such as: bus, rail, subway. It is published. Trips of other categories are left out."),
        ),
    ]


def _cards() -> list[Parameter]:
    return [
        p.text(
            "NO_CARD_IDS",
            tr("Ids that mean “no card”"),
            tr("Such as: 0, CASH. Fares that share such an id would count as one rider, and most would be lost."),
        ),
        p.choice(
            "NO_CARD",
            tr("Trips without a card"),
            tr("If they are counted, each is hidden as one trip, and a person who often pays cash is not hidden."),
            {"leave out": tr("Leave them out"), "count": tr("Count each as a rider of its own")},
        ),
    ]


def _entries_and_exits() -> list[Parameter]:
    return [
        p.field(
            "TAP_FIELD",
            tr("Kind of tap"),
            tr("For a table with entries and exits in rows of their own. They are paired by card and time."),
            likely=r"tap|(tap|deal|check)_?(type|kind|direction)",
            optional=True,
        ),
        p.text(
            "ENTRY_VALUES",
            tr("Values that mean an entry"),
            tr("With commas between them. Left empty, usual English words such as entry and exit are known."),
        ),
        p.text(
            "EXIT_VALUES",
            tr("Values that mean an exit"),
            tr("If you name the entries and not the exits, only boardings are counted."),
        ),
        p.field(
            "PAIR_FIELD",
            tr("Field that an entry and its exit share"),
            tr("Keeps a bus boarding from taking a train's exit. Left empty, a field named mode is used."),
            optional=True,
        ),
        p.number(
            "MAX_TRIP_MINUTES",
            tr("Longest trip (minutes)"),
            tr("An exit that comes later than this after an entry is not paired with it."),
            240,
            decimals=0,
        ),
    ]


def _chains() -> list[Parameter]:
    return [
        p.flag(
            "INFER_DESTINATIONS",
            tr("Infer missing destinations"),
            tr("A trip is taken to end near the rider's next boarding. Entries alone then give corridors."),
        ),
        p.file(
            "GTFS",
            tr("GTFS feed, for inferring"),
            tr("An inferred trip then ends at a later stop of its route. A zip, or any .txt file in a folder."),
            tr("GTFS (*.zip *.txt);;All files (*)"),
        ),
        p.source(
            "ROUTES",
            tr("Or: public route lines"),
            tr("An inferred trip then ends on the line of its route. Never draw these lines from the taps."),
            [p.LINES],
            optional=True,
        ),
        p.field(
            "ROUTE_FIELD",
            tr("Route of the tap"),
            tr("For inferring destinations and for finding transfers. Left empty, a field such as route_id is used."),
            optional=True,
        ),
        p.field(
            "ROUTE_ID_FIELD", tr("Route id of the lines"), tr("Left empty, it is route_id."), of="ROUTES", optional=True
        ),
        p.number(
            "TRANSFER_MINUTES",
            tr("Join legs into journeys (minutes)"),
            tr("Such as 60: the most from one leg to the next. Every count is then of whole journeys."),
            None,
            decimals=0,
        ),
        p.field(
            "END_TIME_FIELD",
            tr("Time at which the trip ended"),
            tr("Adds mean travel times and distances, which take a share of ε."),
            optional=True,
        ),
        p.flag(
            "TIME_EXITS",
            tr("Or: time trips by their exit rows"),
            tr("Adds the same travel times and distances, where entries and exits are rows of their own."),
        ),
    ]


def _coordinates() -> list[Parameter]:
    start = tr("For trips with no stop ids. A layer's geometry, and names such as start_lon, are found without it.")
    end = tr("Adds alightings. For flows, names such as end_lon are found without it.")
    extent = QgsProcessingParameterExtent("EXTENT", tr("Public area of the grid"), optional=True)
    extent.setHelp(tr("Draw it, or take it from a public layer. Never take it from the trips."))
    return [
        p.number(
            "CELL_SIZE",
            tr("Grid squares (metres)"),
            tr("Counts trips in the squares of a fixed grid, which covers the stops, the zones or the area below."),
            None,
            decimals=0,
        ),
        extent,
        p.field("ORIGIN_X_FIELD", tr("Longitude or x of the trip's start"), start, optional=True),
        p.field("ORIGIN_Y_FIELD", tr("Latitude or y of the trip's start"), start, optional=True),
        p.field("DESTINATION_X_FIELD", tr("Longitude or x of the trip's end"), end, optional=True),
        p.field("DESTINATION_Y_FIELD", tr("Latitude or y of the trip's end"), end, optional=True),
        p.crs("TRIP_CRS", tr("CRS of the trips' coordinates"), tr("Left empty, they are WGS 84 degrees.")),
        p.number(
            "MAX_DISTANCE",
            tr("Furthest from a stop or segment (metres)"),
            tr("With no stop ids, a trip is counted at the nearest stop or segment within this distance."),
            100,
            decimals=0,
        ),
    ]
