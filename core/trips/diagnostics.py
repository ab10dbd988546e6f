"""A release of trips beside the truth. Private."""

import numpy as np
import pandas as pd

from ..estimate.districts import with_elsewhere
from ..estimate.estimate import Figures
from ..estimate.updating import summed
from ..privacy.capping import SHARES, Bounds, allowances
from ..privacy.lookups import Lookup, tally
from ..progress import Progress
from ..publishing.accuracy import accuracy_facts, accuracy_sections
from ..reading.place_list import Places
from ..report import phrases
from ..report.model import Chart, Diagnostics, Fact, Section, Series
from ..taps.records import Batch, Trips
from .advice import table_name
from .publication import Publication
from .request import SIDES, Request

Compared = dict[str, tuple[np.ndarray, Figures]]


def true_table(trips: Trips, lookup: Lookup, cells: int, progress: Progress) -> np.ndarray:
    """Not capped."""
    return trips.batches.sum(lambda batch: tally(batch, lookup, cells, None)[0], progress)


def true_by_stop(trips: Trips, stops: Places, side: str, progress: Progress) -> np.ndarray:
    return true_table(trips, Lookup(stops.of_stop, (side,)), len(stops) + 1, progress)[:-1]


def _true_flows(trips: Trips, request: Request, pairs: np.ndarray, progress: Progress) -> np.ndarray:
    origin, destination, rows = request.end("origin"), request.end("destination"), request.rows

    def count(batch: Batch) -> np.ndarray:
        found = pd.Index(pairs).get_indexer(pd.Index(origin.of(batch) * rows + destination.of(batch)))
        return np.bincount(found + 1, minlength=len(pairs) + 1)[1:].astype(np.int64)

    return trips.batches.sum(count, progress)


def compared_with_truth(request: Request, trips: Trips, public: Publication, progress: Progress) -> Compared:
    """The true counts of the rows of each view, by its name. The boardings of the main layer come first."""
    compared, slots, rows = {}, request.slots, request.rows
    cells = np.arange(rows * len(slots), dtype=np.int64).reshape(rows, -1)
    for number, side in enumerate(request.sides):
        true = true_table(trips, Lookup(cells, (request.end(side), slots.lookup())), cells.size, progress)[cells]
        in_rows = public.places.parts.sums(true) if public.places.parts else true[:-1].ravel()
        compared[f"{SIDES[side]} by {table_name(request)}"] = in_rows, public.places.measures[number]
        if public.stops:
            by_stop = true_by_stop(trips, request.stops, side, progress)
            compared[f"{SIDES[side]} by stop"] = by_stop, public.stops.measures[number]
        if areas := public.areas:
            by_area = summed(true, with_elsewhere(areas.areas.of_place), np.arange(len(slots)))
            compared[f"{SIDES[side]} by area"] = areas.parts.sums(by_area), areas.measures[number]
    if (flows := public.flows) and len(flows.pairs):
        true = _true_flows(trips, request, flows.pairs, progress)
        compared["published flows"] = true, flows.measures[0]
    if (view := public.corridors) and (count := len(view.corridors.kept)):
        corridor = Lookup(
            view.corridors.numbers(count), tuple(request.end(side, view.corridors.district) for side in SIDES)
        )
        cells = np.arange((count + 1) * len(slots), dtype=np.int64).reshape(count + 1, -1)
        true = true_table(trips, Lookup(cells, (corridor, slots.lookup())), cells.size, progress)[cells]
        compared["corridors"] = view.parts.sums(true), view.measures[0]
    return compared


def diagnostics(request: Request, trips: Trips, bounds: Bounds, public: Publication, progress: Progress) -> Diagnostics:
    compared = compared_with_truth(request, trips, public, progress)
    true, counts = next(iter(compared.values()))
    main, target = (true, counts.values, ~counts.shown), float(request.target_error or 0)
    sizes, riders = np.array(sorted(trips.sizes.items()), np.int64).reshape(-1, 2).T
    total = max(1, int(sizes @ riders))
    shares = {
        ("riders_capped", "Riders above the cap"): riders[sizes > bounds.cap].sum() / max(1, int(riders.sum())),
        ("trips_corrected", "Trips left to the correction"): allowances(sizes, bounds)[1] @ riders / SHARES / total,
        ("trips_lost", "Trips not counted at all"): np.maximum(sizes - bounds.outer_cap, 0) @ riders / total,
    }
    return Diagnostics(
        title="Diagnostics: trip counts",
        summary=phrases.DO_NOT_CHOOSE,
        facts=[
            *accuracy_facts(*main, counts.margins, target),
            *(Fact(key, label, float(share), f"{share:.1%}") for (key, label), share in shares.items()),
        ],
        sections=[
            Section("Each table", table=pd.DataFrame([_summary(name, *parts) for name, parts in compared.items()])),
            *accuracy_sections(*main, target),
            Section("Trips per rider", f"The cap was {bounds.cap:,}.", chart=_sizes_chart(sizes, riders)),
            Section("Input", items=trips.log),
        ],
    )


def _summary(name: str, true: np.ndarray, counts: Figures) -> dict[str, object]:
    error, shown = np.abs(counts.values - true), counts.shown
    relative = error / np.maximum(np.maximum(true, counts.values), 1)
    return {
        "Table": name,
        "Counts": len(true),
        "Published": int(shown.sum()),
        "RMSE of all": float(np.sqrt(np.mean(error**2.0))),
        "Mean error of the published, %": 100 * relative[shown].mean() if shown.any() else np.nan,
        "Published and within their margin, %": 100 * np.mean((error <= counts.margins)[shown])
        if shown.any()
        else np.nan,
    }


def _sizes_chart(sizes: np.ndarray, riders: np.ndarray) -> Chart | None:
    line = Series("riders with this many trips or more", sizes, np.cumsum(riders[::-1])[::-1])
    return Chart("Trips", "Riders", [line], log_x=True, log_y=True) if sizes.size else None
