"""What a release says of inferred destinations and of journeys: noisy shares, places of transfer and travel times."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from ..estimate.estimate import Figures
from ..estimate.means import apart, rounded_margins, shares
from ..privacy.lookups import Lookup
from ..privacy.measurement import Measurement
from ..privacy.riders import Riders
from ..publishing.listing import joined
from ..report.model import Fact
from ..result import Layer
from ..taps.legs import INFERRED, KM, MINUTES, RECORDED, TRANSFER, UNKNOWN, Rules
from ..views.areas import meets_target
from . import tuning
from .budget import later_shares
from .measuring import Measured
from .model import Model
from .publication import Publication
from .request import Request
from .travel import measure_travel


@dataclass(frozen=True)
class Transfers:
    changes: Measurement  # journeys without a transfer, and with one
    layer: Layer


def with_followed(
    public: Publication, measured: Measured, riders: Riders, request: Request, rules: Rules, epsilon: Fraction
) -> Publication:
    """Measures the layers for which `epsilon` was held back, and adds what the statement must say."""
    later, model, layers = later_shares(request), public.model, dict(public.layers)
    epsilons = {name: epsilon * share / sum(later.values()) for name, share in later.items()}
    transfers = _transfers(riders, request, model, epsilons["transfers"]) if "transfers" in later else None
    facts, notes = _facts(model, measured.end_kinds, transfers), _notes(rules, model)
    if transfers:
        layers["transfers"] = transfers.layer
    if "travel" in later and rules.longest_minutes:
        travel = measure_travel(riders, request, measured, model, rules.longest_minutes, epsilons["travel"])
        layers["travel"], facts = travel.layer, facts + travel.facts
        notes.append(
            f"Travel times and distances are those of trips with a known destination and an end within "
            f"{rules.longest_minutes:g} minutes. A distance is a straight line. In a mean, a trip counts for at most "
            f"{travel.most[MINUTES]:g} minutes and {travel.most[KM]:g} km. An area has the trips that began in it."
        )
    routes = ["The routes, with their stops or lines."] * bool(rules.routes)
    return replace(public, layers=layers, facts=facts, notes=notes, assumed_public=routes)


def _transfers(riders: Riders, request: Request, model: Model, epsilon: Fraction) -> Transfers:
    """A journey counts at the place of its first transfer, so that it is in one cell only."""
    places, correction, for_share = request.places, model.correction, epsilon * tuning.TRANSFER_SHARE
    has_one = Lookup(np.append(np.ones(len(request.stops), np.int64), 0), (TRANSFER,))
    changes = riders.table("journeys with a transfer", [has_one], 2, for_share, apart)
    table = riders.table(f"transfers by {places.noun}", [request.end(TRANSFER)], request.rows, epsilon - for_share)
    kept = table.values[:-1]
    counts = np.round(np.maximum(kept, 0) * correction.factor).astype(np.int64)
    variances = tuning.SELECTION * table.variance * correction.factor**2
    variances = variances + correction.unevenness(counts) + correction.shared_variance(counts)
    # Noise alone passes this at some place once in a hundred releases. Busy places get half of that chance.
    busy = model.sides[0].estimate.values[:-1].sum(axis=1)
    chance = (1 / len(places) + busy / max(busy.sum(), 1)) / 2
    shown = kept >= request.one_person(riders.bounds.cap) + table.scale * np.log(50 / chance) + 0.5
    shown &= meets_target(counts, variances, 2 * request.merging_target) & (correction.least is None)
    rows = np.flatnonzero(shown)[np.argsort(-counts[shown], kind="stable")]
    figures, layer = Figures(counts[rows], variances[rows], shown[rows]), places.layer.take(rows)
    table_of_places = joined(dict(layer.table), {"noisy_count": figures.values, "margin95": figures.margins})
    return Transfers(changes, replace(layer, table=table_of_places))


def _facts(model: Model, end_kinds: Measurement | None, transfers: Transfers | None) -> list[Fact]:
    found = []
    if end_kinds:
        kinds = shares(end_kinds, model.correction)
        found += _share("share_recorded", "Trips with a recorded destination", kinds, RECORDED)
        found += _share("share_inferred", "Trips with an inferred destination", kinds, INFERRED)
        found += _share("share_unchained", "Trips that could not be chained", kinds, UNKNOWN)
    if transfers:
        changes = shares(transfers.changes, model.correction)
        found += _share("share_with_transfer", "Journeys with a transfer", changes, 1)
        found.append(Fact("transfer_places", "Places of transfer published", len(transfers.layer.table)))
    return found


def _share(key: str, label: str, parts: Figures, part: int) -> list[Fact]:
    if not parts.shown[part]:
        return [Fact(key, label, None, "withheld")]
    share = round(float(parts.values[part]), 3)
    margin = float(rounded_margins(parts.variances[part], 3))
    return [
        Fact(key, label, share, f"{share:.1%}"),
        Fact(f"{key}_margin95", "95% margin of that share", margin, f"± {100 * margin:.1f} points"),
    ]


def _notes(rules: Rules, model: Model) -> list[str]:
    """Lines for the statement."""
    route = "the nearest point of its route to " * bool(rules.routes)
    lines = {
        f"A trip with no recorded destination was taken to end at {route}the rider's next boarding, and a day's last "
        "trip near the day's first. The margins do not cover the errors of this inference.": rules.infers,
        "Trips that could not be chained were spread over the destinations like those that could, so alightings and "
        f"flows are about {model.spread:.2f} times those of the chained trips.": model.spread > 1,
        "Trips that could not be chained count as boardings only.": rules.infers and model.spread == 1,
        f"Every count is of journeys. A leg continues a journey if it begins within {rules.transfer_minutes or 0:g} "
        "minutes of the end of the leg before it, or of its start where the end is not known, unless it is on the same "
        "route or leads back. A journey has the time and the category of its first leg, and counts at the place of its "
        "first transfer.": bool(rules.transfer_minutes),
    }
    return [line for line, applies in lines.items() if applies]
