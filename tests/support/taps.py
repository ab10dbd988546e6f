"""Small cities of taps, with known counts."""

from collections import Counter

import numpy as np
import pandas as pd

from transit_privacy.core import Clock, privatize_trips
from transit_privacy.core.progress import SILENT
from transit_privacy.core.taps.trip_source import TripSource

EXACT = 10**6  # an ε at which the noise is nothing


def stop_list(count):
    number = np.arange(count)
    ids = [f"{i:04}" for i in number]
    return pd.DataFrame({"stop_id": ids, "lon": 10 + number % 20 / 100, "lat": 50 + number // 20 / 100})


def taps_at(cards, stops, destinations=None, **more):
    columns = {"card": np.asarray(cards), "stop": [f"{i:04}" for i in stops]}
    if destinations is not None:
        columns["to"] = [f"{i:04}" if i >= 0 else "" for i in destinations]
    return pd.DataFrame(columns | more)


def town(riders=4000, stops=60, seed=0):
    """Riders with one trip or dozens, mostly between two stops of their own, in two peaks on three days."""
    rng = np.random.default_rng(seed)
    card = np.repeat(np.arange(1, riders + 1), np.ceil(rng.lognormal(1.2, 0.9, riders)).astype(int))
    popular = rng.lognormal(0, 1.3, stops)
    usual, back = rng.choice(stops, (riders + 1, 2), p=popular / popular.sum()), rng.integers(0, 2, len(card))
    hours = 24 * rng.integers(0, 3, len(card)) + rng.normal(8 + 9 * back, 1.5) % 24
    time = np.datetime64("2026-03-02T00:00:00") + (3600 * hours).astype("m8[s]")
    taps = taps_at(card, usual[card, back], usual[card, 1 - back], time=time)
    return taps.sample(frac=1, random_state=seed, ignore_index=True), stop_list(stops)


def release(taps, stops, **options):
    return privatize_trips(taps, "card", "stop", stops, "stop_id", **options)


def counts(result, field="noisy_count", layer="output"):
    return result.layers[layer].table[field].to_numpy(float, na_value=np.nan)


def true_counts(taps, stops, field="stop"):
    return taps[field].value_counts().reindex(stops["stop_id"], fill_value=0).to_numpy()


def read(taps, person=None, origin=None, stops=None, *, start=None, end=None, wants_destinations=False, **options):
    """The true trips, as a release reads them."""
    source = TripSource(taps, person, origin, stops, None, options, wants_destinations=wants_destinations)
    return source.read(*Clock().period(start, end), {}, SILENT)


def exact_trips(*given, **options):
    """The number of trips for each (origin, destination, group), as far as those were read."""
    found = Counter()
    for batch in read(*given, **options).batches:
        names = [name for name in ("origin", "destination", "group") if name in batch.columns]
        found.update(zip(*(batch.columns[name].tolist() for name in names), strict=True))
    return found


def tides_fares(origin, destination):
    """TIDES fare_transactions: 500 cards enter and leave twice each, on 200 buses."""
    trip, leaves = np.divmod(np.arange(2000), 2)
    time = pd.Timestamp("2026-03-02T08:00") + pd.to_timedelta(540 * (trip % 2) + 30 * leaves, "min")
    columns = {"transaction_id": np.arange(2000), "service_date": "2026-03-02", "event_timestamp": time}
    columns |= {"fare_action": np.where(leaves, "Exit", "Enter"), "vehicle_id": trip % 200, "device_id": trip % 200}
    columns |= {"stop_id": np.where(leaves, destination, origin), "num_riders": 1, "token_id": trip // 2}
    return pd.DataFrame(columns)
