"""The layers and fields of a release of stop counts."""

from dataclasses import replace

from ..publishing.kinds import Kind, LayerKind
from ..publishing.shared_texts import AREAS, COUNT_FIELDS, TOTALS

STOP_COUNTS = Kind(
    layers={
        "output": LayerKind("stops", "Stops", "Passengers at each stop. A count too small to trust is withheld."),
        "areas": AREAS,
        "totals": replace(TOTALS, fields={"total": "What the row sums."}),
    },
    fields=COUNT_FIELDS,
    public_texts=("DAYS",),
)
