"""A charge as the JSON body of an entry, in formats 1 to 3. docs/formats.md describes them."""

import math
import re
from dataclasses import replace
from datetime import datetime, timezone
from fractions import Fraction
from functools import lru_cache
from typing import Any

from ...period import Period
from .. import units
from .charge import Charge, Debits, Published, Windows

_MILLISECONDS = {"s": 1000, "minute": 60_000, "hour": 3_600_000}
_fraction = lru_cache(maxsize=1024)(Fraction)


def to_body(charge: Charge) -> dict[str, Any]:
    windows, published = charge.windows, charge.published
    return {
        "algorithm": charge.algorithm,
        "unit": charge.unit.text,
        "unit_kind": charge.unit.kind,
        "unit_size": str(charge.unit.size),
        "unit_zone": charge.unit.zone,
        "epsilon": None if charge.epsilon is None else str(charge.epsilon),
        "period": _listed(charge.period),
        "period_checked": charge.period_checked,
        "subject": charge.subject,
        "layout": charge.layout,
        "published": published and {"span": _listed(published.span), "days": dict(published.days)},
        "windows": windows
        and {
            "feed": windows.feed,
            "step": windows.step,
            "reach": windows.carry_over,
            "live": windows.live,
            "mid_tick": windows.mid_tick,
            "debits": [[start, ticks, str(epsilon)] for start, ticks, epsilon in windows.runs],
        },
    }


def from_body(body: dict[str, Any]) -> Charge:
    if "unit_kind" not in body:
        return _from_version_1(body)
    stream, published = body["windows"], body.get("published")
    return Charge(
        body["algorithm"],
        units.Unit(body["unit_kind"], _fraction(body["unit_size"]), body["unit"], zone=body.get("unit_zone")),
        body["epsilon"] and _fraction(body["epsilon"]),
        Period(*body["period"]),
        stream
        and Windows(
            stream["feed"],
            stream["step"],
            stream["reach"],
            stream["live"],
            _unpack(stream),
            stream.get("mid_tick", False),
        ),
        body["subject"],
        body["layout"],
        body["period_checked"],
        published and Published(Period(*published["span"]), published["days"]),
    )


def _listed(period: Period) -> list[Any]:
    return [period.start, period.end, period.start_text, period.end_text, period.zoned]


def _from_version_1(body: dict[str, Any]) -> Charge:
    """Format 1 has the size of a unit in its words only, and does not say whether times had a zone."""
    text, stream, windows = body["unit"], body["windows"], None
    amount = re.search(r"(\d[\d,.]*) (boardings|s\b|minute|hour)", text)
    number = _fraction(amount[1].replace(",", "")) if amount else Fraction(1)
    if stream:
        # Its window was of whole ticks, which is one tick less of a path that starts anywhere.
        length = number * _MILLISECONDS[amount[2]] if amount else stream["step"]
        ticks = min(round(length / stream["step"]), stream["ticks"])
        unit = units.path((ticks - 1) * stream["step"], text)
        live = stream["feed"].startswith("live ")
        windows = Windows(stream["feed"], stream["step"], stream["ticks"] - ticks, live, _unpack(stream))
    elif body["scope"] == "none":
        unit = units.none(text)
    elif body["scope"] == "boarding" or body["algorithm"] == "privatizestopcounts":
        unit = units.records(math.floor(number), text)
    else:
        unit = units.person(text)
    period = Period(*body["period"])
    recorded = int(datetime.fromisoformat(body["recorded"]).timestamp() + 86_400) * 1000
    if unit.kind == "none" and period.end is None and period.first < recorded:
        period = replace(period, end=recorded)  # it cannot hold later taps, and would block every later feed
    zoned = any(map(_had_zone, (period.start, period.end), (period.start_text, period.end_text)))
    epsilon = body["epsilon"] and _fraction(body["epsilon"])
    return Charge(body["algorithm"], unit, epsilon, replace(period, zoned=zoned), windows, subject=None)


def _had_zone(instant: int | None, text: str | None) -> bool:
    if instant is None or text is None:
        return False
    written = datetime.fromisoformat(text[:19]).replace(tzinfo=timezone.utc)
    return bool(re.search(r"[+-]\d\d:\d\d$", text)) or written.timestamp() != instant // 1000


def _unpack(stream: dict[str, Any]) -> Debits:
    return Debits([(start, ticks, _fraction(epsilon)) for start, ticks, epsilon in stream["debits"]], stream["step"])
