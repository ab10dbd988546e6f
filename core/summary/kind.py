"""The layers and fields of a summary."""

import pandas as pd

from ..publishing.kinds import Figure, Kind, LayerKind, Profile
from ..publishing.shared_texts import MARGIN, MINUTES, SPAN_FIELDS
from ..report.parts import Chart, Section, Series, words


def _by_period(totals: pd.DataFrame) -> list[Section]:
    """A chart and a table of the whole system for each measure."""
    sections = []
    labels = [
        f"{start:%Y-%m}" if start.day == end.day == 1 else f"{start:%Y-%m-%d}"
        for start, end in zip(totals["start_time"], totals["end_time"], strict=True)
    ]
    fields = list(totals.columns)
    for field in (field for field in fields if field.endswith("adjusted")):
        what = field.removesuffix("adjusted").replace("_", " ").strip()
        own = totals[fields[fields.index(field) - 2 : fields.index(field)]].to_numpy(float, na_value=float("nan"))
        values, margins = (totals[name].to_numpy(float, na_value=float("nan")) for name in (field, f"{field}_margin95"))
        table = {"Period": totals["period"], "Figure": [f"{words(value)} ± {words(margin)}" for value, margin in own]}
        table["As compared"] = [
            f"{words(value)} ± {words(margin)}" for value, margin in zip(values, margins, strict=True)
        ]
        text = (
            "The bars show each period as it is compared with the latest, which allows for its length unless the "
            "statement says otherwise. The lines on them are their margins."
        )
        chart = Chart("Period", "As compared", [Series(what or "Whole system", labels, values, "bars", margins)])
        title = f"The whole system by period: {what}" if what else "The whole system by period"
        sections.append(Section(title, text, chart=chart, table=pd.DataFrame(table)))
    return sections


SUMMARY = Kind(
    layers={
        "output": LayerKind(
            "summary",
            "Summary",
            "Sums of the release, which include the places that it withholds. Where releases are compared, the sums "
            "are those of the latest, and only a change that stands out from the noise is marked.",
        ),
        "totals": LayerKind("totals", "Totals", "The same for the whole system, and for what lies in no row's place."),
        "periods": LayerKind(
            "periods", "By period", "The sums of each release of the series.", mapped=False, whole="output"
        ),
        "period_totals": LayerKind("period_totals", "Totals by period", "The same for the whole system."),
        "od": LayerKind(
            "flows", "Flows", "Trips between zones. A pair with no row is too uncertain to show, and need not be zero."
        ),
    },
    fields={
        **SPAN_FIELDS,
        "band": "The date or the time of day that the row covers. A time of day is summed over all the days.",
        "area_id": "The number of the area in the release.",
        "street_id": "The number of the street in the release. It is blank in the row for all other roads.",
        "name": "The name of the street or the zone.",
        "zone_id": "The id of the zone.",
        "origin": "The id of the zone where the trips began.",
        "destination": "The id of the zone where the trips ended.",
        "km2": "The size of the zone or area, in square kilometres.",
        "length_km": "The length of the street or the corridor, in kilometres.",
        "total_of": "What the row sums. Do not add rows that differ here.",
        "noisy_count": "The count, with random noise. It includes places that the release withholds.",
        "vehicle_minutes": MINUTES,
        "vehicle_km": "The kilometres that the fleet's vehicles drove, with random noise.",
        "moving_minutes": "The part of vehicle_minutes in which vehicles drove or stood in a queue.",
        "speed_kmh": "The mean speed in km/h: vehicle_km over moving_minutes. It is blank where it is too uncertain.",
        "margin95": MARGIN,
        "basis": "Whether the sum was measured, or only modelled. A modelled sum rests on the pattern of its part "
        "of the city, can miss a crowd, and has no margin.",
        "earlier": "The same figure from the earlier release. The statement says whether it was brought to the length "
        "of the later period.",
        "earlier_margin95": f"The margin of the earlier figure. {MARGIN}",
        "change": "The later figure less the earlier one.",
        "change_margin95": f"The margin of the change. {MARGIN}",
        "change_percent": "The change as a percentage of the earlier figure. It is blank where that may be zero.",
        "verdict": "A rise or a fall where the change or the trend stands out from the noise, and otherwise no clear "
        "change. On average, at most 5% of a map's rises and falls are caused by noise.",
        "trend": "The change from the first period to the last, along a straight line that is fitted to all periods. "
        "Among many places some pass their margin by chance, so only the clearest are marked.",
        "trend_margin95": f"The margin of the trend. It covers the privacy noise alone. {MARGIN}",
        "trend_start": "The height of that line in the first period.",
        "trend_start_margin95": f"The margin of that height. {MARGIN}",
        "trend_percent": "The trend as a percentage of that height. It is blank where that may be zero.",
        "period": "The period of the release that the row comes from.",
        "adjusted": "The figure as it is compared. The statement says whether it was brought to the length of the "
        "latest period.",
        "adjusted_margin95": f"The margin of the adjusted figure. {MARGIN}",
        "list_changed": "True where the row has a stop or a road segment that only one of the two releases lists.",
    },
    counts_fact="count_fields",
    other_counts={"vehicle_minutes": "vehicle-minutes"},
    figures={
        "trend": Figure("Trend", "{}", verdict="verdict", signed=True),
        "change": Figure("Change", "{}", verdict="verdict", signed=True),
        "noisy_count": Figure(),
        "speed_kmh": Figure(),
        "vehicle_minutes": Figure(),
        "earlier": Figure("Earlier", "{}"),
        "adjusted": Figure(offered=False),
        "trend_start": Figure(offered=False),
    },
    verdicts={"fall": "#e8590c", "no clear change": "#c4c4c4", "rise": "#08519c"},
    charts=_by_period,
    charted="period_totals",
    profiles=(Profile("totals", rows=("total_of", "everything")), Profile("output", "Published records")),
)
