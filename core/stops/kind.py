"""The layers and fields of a release of stop counts."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..publishing.kinds import Kind, LayerKind
from ..publishing.schema import Facts, Measure, Schema
from ..publishing.shared_texts import AREAS, COUNT_FIELDS, TOTALS


def _measures(facts: Facts, figures: Facts, _: Collection[str]) -> list[Measure]:
    fields = facts["count_fields"]
    all_days = facts.get("days", [1] * len(fields))
    # The stated error is that of the field whose totals move in the largest steps.
    steps = np.multiply(all_days, facts["count_steps"]) if "count_steps" in facts else np.ones(len(fields))
    return [
        Measure(
            field,
            {"per_place": facts["sum_error"]["per_place"] * step**2},
            prefix=field if len(fields) > 1 else None,
            decimals=len(str(days)) + 1 if days > 1 else 0,
            threshold=np.inf if facts["suppress_on"] == "expected" else figures["thresholds"][field],
            days=days,
        )
        for field, days, step in zip(fields, all_days, (steps / steps.max()).tolist(), strict=True)
    ]


STOP_COUNTS = Kind(
    layers={
        "output": LayerKind("stops", "Stops", "Passengers at each stop. A count too small to trust is withheld."),
        "areas": AREAS,
        "totals": replace(TOTALS, fields={"total": "What the row sums."}),
    },
    fields=COUNT_FIELDS,
    public_texts=("DAYS",),
    schema=Schema("Privatize stop counts", _measures, id_figure="id_field", named_by_user=True),
)
