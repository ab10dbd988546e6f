"""Parameters that several algorithms share. `Inputs` reads them."""

from __future__ import annotations

from .. import parameters as p
from ..resources import tr
from . import Parameter

LIKELY_CARD = r"(card|token|person|rider|user|customer)_?(id|no|number)?"  # never the bus or its validator
LIKELY_PERSON = r"(card|token|person|rider|user|device|vehicle|bus)_?(id|no|number)?|person|card"
LIKELY_TIME = r"(event_|tap_on_|tap_|boarding_|transaction_|start_|pickup_)?(timestamp|date_?time|time)"
LIKELY_STOP = r"(tap_on_|boarding_|origin_|from_)?(stop|station)_?(id|code|no)?|origin"
LIKELY_STOP_ID = r"(bus_?)?(stop|station)_?(id|code|no)|id"


def release(tooltip: str) -> Parameter:
    return p.made_by(p.release("INPUT", tr("Release"), tooltip), p.ANY_RELEASE)


def same_as() -> Parameter:
    tooltip = tr(
        "For a series, pick last time's release. Its settings, its areas or streets and its legend are used again, "
        "so that the two can be compared. Set the new period yourself."
    )
    return p.release("SAME_AS", tr("Same as an earlier release"), tooltip, optional=True)


def names(of: str) -> list[Parameter]:
    """Of the places in the public list `of`."""
    return [
        p.flag(
            "NAMES",
            tr("Publish the names of the places"),
            tr("They come from the public list, and also name the areas. Without them, the ids do."),
            True,
        ),
        p.field(
            "NAME_FIELD",
            tr("Stop name"),
            tr("Published as the field name. Left empty, a field such as stop_name or name is used."),
            of=of,
            optional=True,
        ),
    ]


def epsilon() -> Parameter:
    tooltip = tr(
        "The privacy loss. Smaller is more private and noisier; 0.5 to 2 is usual. At 1, an onlooker's odds "
        "about the protected unit change by a factor of 2.7 at most."
    )
    return p.number("EPSILON", tr("Privacy loss (ε)"), tooltip, 1, decimals=3)


def target_error() -> Parameter:
    tooltip = tr("Counts too small to have this mean relative error are withheld. 0.1 is 10%.")
    return p.number("TARGET_ERROR", tr("Target error (0.1 = 10%)"), tooltip, 0.1, decimals=3)


def person_field(likely: str = LIKELY_PERSON) -> Parameter:
    tooltip = tr("The card, device or vehicle that a record belongs to. It is never published.")
    return p.field("PERSON_FIELD", tr("Person id"), tooltip, likely=likely)


def time_field(*, optional: bool = False) -> Parameter:
    tooltip = tr("ISO times with or without an offset, epoch seconds or milliseconds, or a local date and time.")
    return p.field("TIME_FIELD", tr("Time"), tooltip, likely=LIKELY_TIME, optional=optional)


def period(*, optional: bool = True) -> list[Parameter]:
    start = tr("The start of the period that the release covers. It is public, so it is never taken from the data.")
    end = tr("The period runs up to, and does not include, this time.")
    if optional:
        end += " " + tr("In the ledger, a release with no period adds to every other.")
    return [
        p.moment("START", tr("Start of the period"), start, optional=optional),
        p.moment("END", tr("End of the period"), end, optional=optional),
    ]


def time_zone() -> Parameter:
    tooltip = tr(
        "A name such as Europe/Berlin, or an offset such as +05:30. Times without an offset, those of the period "
        "included, are local times there. Left empty, all times are taken as they are written."
    )
    return p.text("TIME_ZONE", tr("Time zone"), tooltip)


def text_format() -> list[Parameter]:
    return [
        p.text(
            "ENCODING",
            tr("Encoding of the input"),
            tr("For a text file that is not UTF-8, such as windows-1252 or UTF-16. A loaded layer has its own."),
        ),
        p.choice(
            "DECIMAL_MARK",
            tr("Decimal mark of the input"),
            tr("Needed only where a number such as 1,204 could be read in two ways."),
            {"auto": tr("Stop if in doubt"), "point": tr("Point: 1,204.5"), "comma": tr("Comma: 1.204,5")},
        ),
    ]


def time_format(of: str = "INPUT") -> list[Parameter]:
    """How the times of the records are written, and their text."""
    return [
        p.field(
            "DATE_FIELD",
            tr("Date, if apart from the time"),
            tr("Needed only where the time field holds the time of day alone."),
            of=of,
            optional=True,
        ),
        p.choice(
            "DATE_ORDER",
            tr("Dates like 01/02/2026"),
            tr("Needed only where the dates in the file could be read in more than one order."),
            {
                "auto": tr("Tell from the data"),
                "day first": tr("Day first"),
                "month first": tr("Month first"),
                "year first": tr("Year first"),
            },
        ),
        p.choice(
            "REPEATED_HOUR",
            tr("Local times in the repeated autumn hour"),
            tr("When the clocks go back, an hour happens twice. A time with no offset does not say which."),
            {"refuse": tr("Stop and say so"), "first": tr("Take the first"), "second": tr("Take the second")},
        ),
        p.text(
            "TIME_FORMAT",
            tr("Time format"),
            tr(
                "For unusual times and for numbers: a pattern such as %d.%m.%Y %H.%M, %H%M or %H, the word seconds "
                "for seconds after midnight, or the word epoch for seconds since 1970."
            ),
        ),
        p.flag(
            "TIMES_IN_UTC",
            tr("Times without an offset are UTC"),
            tr("The records' times are then converted to the time zone, in which the results are reported."),
        ),
        *text_format(),
    ]


def coordinates(of: str = "INPUT") -> list[Parameter]:
    tooltip = tr("For a plain table whose coordinates have unusual names. Usual names are found without it.")
    return [
        p.field("X_FIELD", tr("Longitude or x field"), tooltip, of=of, optional=True),
        p.field("Y_FIELD", tr("Latitude or y field"), tooltip, of=of, optional=True),
        p.crs("COORDINATE_CRS", tr("CRS of those coordinates"), tr("Left empty, they are WGS 84 degrees.")),
    ]


def ledger_file() -> list[Parameter]:
    return [
        p.file(
            "LEDGER",
            tr("Ledger file"),
            tr("The private record of what has been released. Left empty, your own is used; a team names one file."),
            tr("Ledger (*.sqlite);;All files (*.*)"),
        ),
        p.text(
            "POPULATION",
            tr("Population"),
            tr("Releases about the same people must use the same name, so that they add up. Default: all riders."),
        ),
        p.text(
            "POLICY",
            tr("Policy reference"),
            tr("The policy or approval that this answers to. It is published."),
        ),
    ]


def ledger() -> list[Parameter]:
    unpublished = p.flag(
        "EARLIER_UNPUBLISHED",
        tr("Earlier trials of this release were never published"),
        tr(
            "Trials are runs of this algorithm for the same places and period; with no period, those of the last "
            "24 hours. Switching this on states: they were never published, and I did not choose among them by their "
            "true error. They then stop counting, and the ledger records that you said so."
        ),
    )
    return [*ledger_file(), unpublished]


def areas_and_totals() -> list[Parameter]:
    areas = tr("Quiet neighbouring stops, merged until their count meets the target error. It costs no more ε.")
    totals = tr("The totals of the whole system, with their margins. They count the withheld stops too.")
    return [
        p.layer_output("OUTPUT_AREAS", tr("Areas (to publish)"), areas, optional=True, companion=True),
        p.layer_output("OUTPUT_TOTALS", tr("Totals (to publish)"), totals, optional=True, companion=True),
    ]


def statement() -> Parameter:
    tooltip = tr("The page to publish beside the data, with a JSON twin. If not named, it is put beside the output.")
    return p.page_output("STATEMENT", tr("Statement (public)"), tooltip, by_default=True)


def title_and_publisher() -> list[Parameter]:
    return [
        p.text("TITLE", tr("Title of the data set"), tr("It heads the statement, such as Bus boardings, March 2026.")),
        p.text("PUBLISHER", tr("Publisher"), tr("The organisation that publishes the data. The statement names it.")),
    ]


def reports() -> list[Parameter]:
    return [
        *title_and_publisher(),
        statement(),
        p.page_output(
            "DIAGNOSTICS",
            tr("Diagnostics (private, do not publish)"),
            tr("Compares the result with the true data, so it must stay private."),
            by_default=False,
        ),
    ]
