"""Rider-level stop counts from taps in memory, beside PipelineDP's local backend."""

from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
import pipeline_dp

from transit_privacy.core import privatize_trips

from ..measure import Comparison, timed
from ..taps import stop_list, taps


def pipeline_dp_counts(rows: list[tuple], stops: list[str], **bounds: int) -> np.ndarray:
    """Noisy counts at ε = 1, in the order of `stops`. `rows` are (card, stop)."""
    accountant = pipeline_dp.NaiveBudgetAccountant(total_epsilon=1, total_delta=0)
    counts = pipeline_dp.DPEngine(accountant, pipeline_dp.LocalBackend()).aggregate(
        rows,
        pipeline_dp.AggregateParams([pipeline_dp.Metrics.COUNT], pipeline_dp.NoiseKind.LAPLACE, **bounds),
        pipeline_dp.DataExtractors(itemgetter(0), itemgetter(1), lambda row: 0),
        public_partitions=stops,
    )
    accountant.compute_budgets()
    by_stop = dict(counts)
    return np.array([by_stop[stop].count for stop in stops])


def our_counts(records: pd.DataFrame, stops: pd.DataFrame, **options: object) -> pd.DataFrame:
    """The release with nothing withheld."""
    result = privatize_trips(records, "card_id", "tap_on_stop", stops, "stop_id", target_error=None, **options)
    return result.layers["output"].table


def compare(folder: Path, size: float) -> list[Comparison]:
    rows = round(1_000_000 * size)
    records = taps(rows, rows // 5)
    as_text = records.assign(card_id="C-" + records["card_id"].astype(str))
    return [_compare(records, "integer"), _compare(as_text, "text")]


def _compare(records: pd.DataFrame, kind: str) -> Comparison:
    stops = stop_list()
    pairs = list(zip(records["card_id"].tolist(), records["tap_on_stop"].tolist(), strict=True))
    our_counts(records.head(1000), stops)  # so that neither side is timed importing
    ours, table = timed(lambda: our_counts(records, stops))
    bounds = {"max_partitions_contributed": 6, "max_contributions_per_partition": 6}
    theirs, counts = timed(lambda: pipeline_dp_counts(pairs, stops["stop_id"].tolist(), **bounds))
    true = records["tap_on_stop"].value_counts().reindex(stops["stop_id"], fill_value=0).to_numpy()
    our_error, their_error = (np.sqrt(np.mean((c - true) ** 2)) for c in (table["noisy_count"].to_numpy(int), counts))
    assert our_error <= their_error, f"our RMSE is {our_error:.1f}, and PipelineDP's {their_error:.1f}"
    agreement = f"RMSE against the true counts: {our_error:.0f}, and {their_error:.0f} for the peer"
    return Comparison(
        f"rider-level stop counts, {len(records):,} taps, {kind} ids", "PipelineDP local", ours, theirs, agreement
    )
