"""Everything that a release publishes: views of the one model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..progress import Progress
from ..report.model import Fact
from ..result import Layer
from ..views.slots import Slots
from .flow_views import CorridorView, FlowView, corridor_view, flow_view, model_layer
from .measuring import Measured
from .model import Model, fit_model
from .place_views import AreaView, PlaceView, area_view, place_view, total_view
from .request import Request
from .sum_errors import SumClaim, sum_claims

_MOST_ROWS_IN_FULL = 500_000


@dataclass(frozen=True)
class Publication:
    """A view is None where it was not asked for."""

    model: Model
    places: PlaceView
    stops: PlaceView | None
    areas: AreaView | None
    flows: FlowView | None
    corridors: CorridorView | None
    claims: list[SumClaim]
    layers: dict[str, Layer]
    # For the statement, where riders were followed through their day
    facts: Sequence[Fact] = ()
    notes: Sequence[str] = ()
    assumed_public: Sequence[str] = ()


def publish(measured: Measured, request: Request, progress: Progress) -> Publication:
    model, wanted = fit_model(measured, request, progress.part(0, 0.6)), request.layers
    cap = measured.bounds.cap
    places = place_view(request, model, request.places, request.slots, model.sides, cap)
    progress(0.7)
    stops = None
    if "stops" in wanted:
        stops = place_view(request, model, request.stops, Slots(None), model.stops or model.sides, cap)
    areas = area_view(request, model, progress.part(0.7, 0.9)) if "areas" in wanted else None
    progress(0.9)
    flows = flow_view(request, measured, model) if "od" in wanted else None
    corridors = corridor_view(request, measured, model)
    views = {"output": places, "stops": stops, "od": flows, "areas": areas, "corridors": corridors}
    layers = {name: view.layer for name, view in views.items() if view}
    if not places.parts and len(places.layer.table) > _MOST_ROWS_IN_FULL:
        layers["output"] = _without_withheld(places, len(request.places))
    if "totals" in wanted:
        layers["totals"] = total_view(request, model)
    if "model" in wanted:
        layers["model"] = model_layer(request, model)
    progress(1)
    return Publication(model, places, stops, areas, flows, corridors, sum_claims(request, measured, model), layers)


def _without_withheld(view: PlaceView, places: int) -> Layer:
    """Each place keeps its first withheld row, so that it stays on the map and is known to have withheld counts."""
    kept = np.any([side.shown for side in view.measures], axis=0).reshape(places, -1)
    kept[np.arange(places), kept.argmin(axis=1)] = True
    return view.layer.take(np.flatnonzero(kept))
