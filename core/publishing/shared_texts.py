"""The descriptions of fields and layers that several kinds of release share."""

from .kinds import LayerKind

MARGIN = "The true value lies within this much of the published one, above or below, in about 95 of 100 rows."
MINUTES = "Traffic, with random noise. One vehicle on the road for one minute counts as 1."
ESTIMATED_MINUTES = "Estimated minutes that vehicles or people spent here. Use it only in sums of many rows."
SPAN_FIELDS = {
    "start_time": "The start of the time that the row covers.",
    "end_time": "The end of the time that the row covers. That moment itself is not included.",
}
BAND_FIELDS = {
    **SPAN_FIELDS,
    "start_time": f"{SPAN_FIELDS['start_time']} Where the days are summed by time of day, its date has no meaning.",
    "band": "The time of day that the row covers, summed over the days of the period.",
}
COUNT_FIELDS = {
    "noisy_count": "The count, with random noise. It is blank where it is withheld, which does not mean zero.",
    "suppress": "True where the count is withheld, because it is too small to trust.",
    "margin95": MARGIN,
}
AREA_FIELDS = {
    "area_id": "The number of the area in this release.",
    "name": "The area is named after its busiest place, by the noisy counts.",
    "stop_ids": "The ids of the places in the area, as a JSON list.",
    "km2": "The size of the area, in square kilometres.",
}
STREET_FIELDS = {
    "street_id": "The number of the street in this release. A street is a stretch of joined road segments.",
    "segment_ids": "The ids of the road segments that the row covers, as a JSON list.",
}
SQUARE_FIELDS = {"cell_id": "The id of the grid square."}
END_FIELDS = {
    "origin": "The id of the place where the trips began. It is blank where that is not known.",
    "destination": "The id of the place where the trips ended. It is blank where that is not known.",
}
TOTALS = LayerKind("totals", "Totals", "The figures for the whole system. They include the places that are withheld.")
AREAS = LayerKind(
    "areas",
    "Areas",
    "Neighbouring places, merged until their count is large enough to trust. An area also counts the places in it "
    "that are withheld on their own.",
    AREA_FIELDS,
)
ROAD_MODEL = LayerKind(
    "model",
    "Estimates for adding up",
    "Minutes of traffic by place and time. An absent row is 0.",
    {"vehicle_minutes": ESTIMATED_MINUTES},
    modelled=True,
)
