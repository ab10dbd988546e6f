"""The benchmarks' cities, with the tests' field names."""

from dataclasses import replace

from transit_privacy.benchmarks import cities
from transit_privacy.core import limits

MODES = cities.MODES
EVERY_LAYER = dict.fromkeys(["flows", "stop_totals", "areas", "totals", "corridors", "model"], True)
NAMES = {"card_id": "card", "tap_on_stop": "stop", "tap_off_stop": "to", "tap_on_time": "time"}


def city(*size, **options):
    taps, stops = cities.city(*size, **options)
    return taps.rename(columns=NAMES), stops


def limit_rows(monkeypatch, most):
    monkeypatch.setattr(limits, "MODEL_ROWS", replace(limits.MODEL_ROWS, most=most))
