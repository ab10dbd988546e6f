"""Rider-level stop counts from taps in memory, beside PipelineDP's local backend."""

from itertools import product
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pipeline_dp
from scipy.sparse import coo_matrix

from transit_privacy.core import privatize_trips, sample_city

from ..measure import Comparison, timed

_MOST_LISTED_CELLS = 1_000_000
_MILLION_TAPS = 7.6  # the scale of a sample city
_BOUNDS = {"max_partitions_contributed": 6, "max_contributions_per_partition": 6}


def pipeline_dp_table(rows: list[tuple], cells: list | None, epsilon: float, **bounds: int) -> dict:
    """Noisy counts by cell. `rows` are (card, cell). With no list of `cells`, PipelineDP selects them, at δ = 10⁻⁶."""
    accountant = pipeline_dp.NaiveBudgetAccountant(total_epsilon=epsilon, total_delta=0 if cells else 1e-6)
    counts = pipeline_dp.DPEngine(accountant, pipeline_dp.LocalBackend()).aggregate(
        rows,
        pipeline_dp.AggregateParams([pipeline_dp.Metrics.COUNT], pipeline_dp.NoiseKind.LAPLACE, **bounds),
        pipeline_dp.DataExtractors(itemgetter(0), itemgetter(1), lambda row: 0),
        public_partitions=cells,
    )
    accountant.compute_budgets()
    return {cell: metrics.count for cell, metrics in counts}


def pipeline_dp_counts(rows: list[tuple], stops: list[str], **bounds: int) -> np.ndarray:
    """Noisy counts at ε = 1, in the order of `stops`."""
    by_stop = pipeline_dp_table(rows, stops, 1, **bounds)
    return np.array([by_stop[stop] for stop in stops])


def pipeline_dp_scores(questions: Any) -> pd.Series:
    """Four tables that share ε = 1. Each kind of question gets its best cap and its best threshold."""
    origin, destination, hour = questions.trips
    places, scores = questions.n, []
    keys = {"boardings": origin, "alightings": destination, "hour": origin * 24 + hour}
    keys["flow"] = origin * places + destination
    for cap in np.unique(np.quantile(np.bincount(questions.person), [0.7, 0.85, 0.95, 0.99]).astype(int)).tolist():
        noisy = {}
        for name, key in keys.items():
            size = places * questions.true[name].shape[1]
            rows, cells = list(zip(questions.person.tolist(), key.tolist(), strict=True)), None
            # PipelineDP selects cells only with its two bounds.
            bounds = {"max_partitions_contributed": cap, "max_contributions_per_partition": 1}
            if size <= _MOST_LISTED_CELLS:
                cells, bounds = list(range(size)), {"max_contributions": cap}
            noisy[name] = pd.Series(pipeline_dp_table(rows, cells, 1 / 4, **bounds), dtype=float)
        for scales in (0, 2, 5, 10):
            tables = {}
            for name, counts in noisy.items():
                shown, shape = counts[counts > scales * 4 * cap], questions.true[name].shape
                tables[name] = coo_matrix((shown, np.divmod(shown.index.to_numpy(np.int64), shape[1])), shape).tocsr()
            scores.append(questions.score_tables(tables).drop("score"))
    return pd.concat(scores, axis=1).min(axis=1)


def our_counts(records: pd.DataFrame, stops: pd.DataFrame, **options: object) -> pd.DataFrame:
    """The release with nothing withheld."""
    result = privatize_trips(records, "card_id", "tap_on_stop", stops, "stop_id", target_error=None, **options)
    return result.layers["output"].table


def compare(folder: Path, size: float) -> list[Comparison]:
    city = sample_city(_MILLION_TAPS * size)
    taps, stops = city.taps.table, city.stops.to_frame()
    numbers = pd.factorize(taps["card_id"])[0] + 10**9
    as_text = taps.assign(card_id="C-" + pd.Series(numbers).astype(str))
    our_counts(as_text, stops)  # so that neither side is timed importing
    counts = [_stop_counts(taps.assign(card_id=numbers), stops, "integer"), _stop_counts(as_text, stops, "text")]
    return [*counts, _three_tables(as_text, stops)]


def _stop_counts(taps: pd.DataFrame, stops: pd.DataFrame, kind: str) -> Comparison:
    pairs = list(zip(taps["card_id"].tolist(), taps["tap_on_stop"].tolist(), strict=True))
    ours, table = timed(lambda: our_counts(taps, stops))
    theirs, counts = timed(lambda: pipeline_dp_counts(pairs, stops["stop_id"].tolist(), **_BOUNDS))
    job, agreement = f"stop counts, {len(taps):,} taps, {kind} ids", _errors(taps, stops, table["noisy_count"], counts)
    return Comparison(job, "PipelineDP local", ours, theirs, agreement)


def _three_tables(taps: pd.DataFrame, stops: pd.DataFrame) -> Comparison:
    """The peer's rows are made before its clock starts, and it counts boardings only.

    So its boardings by stop get a third of ε. Ours get about an eighth, beside alightings by stop and by hour.
    """
    options = {"destination_field": "tap_off_stop", "time_field": "tap_on_time", "time_band": 60}
    options |= {"flows": True, "stop_totals": True, "target_error": None}
    ours, release = timed(lambda: privatize_trips(taps, "card_id", "tap_on_stop", stops, "stop_id", **options))
    ids, origins, known = stops["stop_id"].tolist(), taps["tap_on_stop"].tolist(), taps.dropna(subset="tap_off_stop")
    by_hour = zip(origins, pd.to_datetime(taps["tap_on_time"]).dt.hour.tolist(), strict=True)
    by_flow = zip(known["tap_on_stop"].tolist(), known["tap_off_stop"].tolist(), strict=True)
    tables = [
        (list(zip(taps["card_id"].tolist(), origins, strict=True)), ids),
        (list(zip(taps["card_id"].tolist(), by_hour, strict=True)), list(product(ids, range(24)))),
        (list(zip(known["card_id"].tolist(), by_flow, strict=True)), None),
    ]
    theirs, noisy = timed(lambda: [pipeline_dp_table(rows, cells, 1 / 3, **_BOUNDS) for rows, cells in tables])
    by_stop = release.layers["stops"].table["boardings_noisy_count"]
    agreement = _errors(taps, stops, by_stop, np.array([noisy[0][stop] for stop in ids]))
    return Comparison(f"stops, hours and flows, {len(taps):,} taps", "PipelineDP local", ours, theirs, agreement)


def _errors(taps: pd.DataFrame, stops: pd.DataFrame, ours: pd.Series, theirs: np.ndarray) -> str:
    true = taps["tap_on_stop"].value_counts().reindex(stops["stop_id"], fill_value=0).to_numpy()
    our_error, their_error = (np.sqrt(np.mean((counts - true) ** 2)) for counts in (ours.to_numpy(int), theirs))
    assert our_error <= their_error, f"our RMSE is {our_error:.1f}, and PipelineDP's {their_error:.1f}"
    return f"RMSE by stop against the true counts: {our_error:.0f}, and {their_error:.0f} for the peer"
