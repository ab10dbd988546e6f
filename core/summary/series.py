"""Three or more releases: their order, and their figures by place and period."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError
from ..publishing.listing import joined, result_field
from ..publishing.published import PublishedRelease
from ..publishing.schema import Measure
from ..report.dates import period_in_words, stated_period
from ..result import Layer
from .columns import columns
from .estimates import Sums
from .zones import Zones


def in_order(releases: Mapping[str, PublishedRelease]) -> list[PublishedRelease]:
    """From the earliest. They are given by the names of their parameters."""
    seen: dict[float, str] = {}
    for name, release in releases.items():
        if not (release.facts["period_start"] and release.facts["period_end"]):
            raise InputError(f"{name} has no period, so it has no place in a SERIES. It needs a START and an END.")
        if (other := seen.setdefault(middles([release])[0], name)) != name:
            raise InputError(f"{other} and {name} are for the same period. A series takes each period once.")
    return [releases[seen[middle]] for middle in sorted(seen)]


def middles(releases: Sequence[PublishedRelease]) -> np.ndarray:
    periods = (release.period()[1] for release in releases)
    return np.array([(period.first + period.last) / 2 for period in periods])


def period_layers(
    releases: Sequence[PublishedRelease],
    zones: Zones,
    measures: Mapping[str, Measure],
    sums: Sequence[Mapping[str, Sums]],
    factors: Sequence[Mapping[str, float]],
) -> dict[str, Layer]:
    """Each release's `sums` have been multiplied by its `factors`, to be compared. They end with the two totals."""
    parts, count = [], len(zones.layer.table)
    for release, own, factor in zip(releases, sums, factors, strict=True):
        period = release.period()[1]
        when: dict[str, object] = {"period": period_in_words(stated_period(release.facts))}
        when |= {"start_time": pd.Timestamp(period.first, unit="ms"), "end_time": pd.Timestamp(period.last, unit="ms")}
        figures = []
        for name, measure in ((name, measure) for name, measure in measures.items() if name in own):
            as_compared = replace(measure, field="adjusted", prefix=None)
            adjusted, margins = columns(as_compared, own[name]).values()
            figures.append(columns(measure, own[name].times(1 / factor.get(name, 1))))
            figures.append({result_field(measure.prefix, "adjusted"): adjusted})
            figures.append({result_field(measure.prefix, "adjusted_margin95"): margins})
        table = joined(*figures)
        parts.append(pd.concat([pd.DataFrame(when, table.index), table], axis=1))
    rows = pd.concat(parts).sort_index(kind="stable")
    places = zones.layer.take(rows.index[rows.index < count].to_numpy())
    by_place = joined(dict(places.table), dict(rows[rows.index < count].reset_index(drop=True)))
    return {
        "periods": replace(places, table=by_place),
        "period_totals": Layer(rows.loc[[count]].reset_index(drop=True)),
    }
