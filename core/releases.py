"""One way to call every release: the same words for who is hidden and for the layers, and the same defaults."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal

from .checks import Number, one_of, positive, whole
from .errors import InputError
from .privacy.ledger import Ledger
from .reading.table import Source
from .result import Release

Job = Literal["stop_counts", "trips", "loads", "traffic", "speeds", "stream", "cloaking"]
Protect = Literal["person", "week", "day", "path", "record"]
_PATH_MINUTES, _STREAM_STEP = 30, 60


@dataclass(frozen=True)
class _Job:
    """A function's own keywords for each unit; for each layer that takes ε; and for the rest."""

    function: str
    units: Mapping[str, Mapping[str, str]]
    layers: Mapping[str, str] = field(default_factory=dict)
    usual: Mapping[str, object] = field(default_factory=dict)


def _units(**names: str) -> dict[str, dict[str, str]]:
    return {protect: {"unit": unit} for protect, unit in names.items()}


_RIDERS = _units(person="rider", week="rider-week", day="rider-day", record="trip")
_VEHICLES = _units(path="path", person="person")
_JOBS = {
    "stop_counts": _Job("privatize_stop_counts", {"record": {}}, usual={"names": True}),
    "trips": _Job(
        "privatize_trips",
        _RIDERS,
        {"od": "flows", "stops": "stop_totals", "corridors": "corridors", "model": "model", "travel": "travel"},
        {"areas": True, "totals": True, "model": "free"},
    ),
    "loads": _Job("privatize_loads", _RIDERS),
    "traffic": _Job("privatize_traffic", _VEHICLES),
    "speeds": _Job("privatize_traffic", _VEHICLES, usual={"speeds": True}),
    "stream": _Job(
        "replay_trajectory_stream", {"path": {}, "person": {"granularity": "user"}, "record": {"unit": "fix"}}
    ),
    "cloaking": _Job("cloak_timestamps", _units(person="rider", record="trip")),
}


def privatize(
    job: Job,
    records: Source,
    *,
    protect: Protect | None = None,
    path_minutes: Number | None = None,
    layers: Collection[str] = (),
    **parameters: Any,
) -> Release:
    """Makes a release of the `records`, and records it in the user's ledger unless `ledger` is another, or None.

    `protect` is what is hidden: a "person", their "week" or "day", any `path_minutes` (30) of their "path", or one
    "record". Every layer that takes no ε is made, and `layers` names the others that are wanted. The `parameters` are
    those of the toolbox in lower case. With `same_as`, whatever is not given is as in that release.
    """
    own = _JOBS[one_of("JOB", job, _JOBS)]
    if replaced := {"unit", "granularity", *["window"] * (job == "stream")} & parameters.keys():
        raise InputError(f"Use `protect` and `path_minutes` in place of `{min(replaced)}`.")
    given: dict[str, Any] = {"ledger": Ledger()}
    if parameters.get("same_as") is None or job == "speeds":
        given |= own.usual
    if protect:
        given |= own.units[one_of(f"PROTECT of {job}", protect, own.units)]
    for name in [layers] if isinstance(layers, str) else layers:
        if name not in own.layers:
            raise InputError(f"LAYERS of {job} can add {', '.join(own.layers) or 'nothing'}, not {name!r}.")
        given[own.layers[name]] = True
    by_path = protect in (None, "path") and "path" in own.units
    if path_minutes is not None and not by_path:
        raise InputError('PATH_MINUTES goes with protect="path", for traffic, speeds and the stream.')
    if job == "stream" and by_path:
        seconds = 60 * positive("PATH_MINUTES", _PATH_MINUTES if path_minutes is None else path_minutes)
        given["window"] = math.ceil(seconds / whole("STEP", parameters.get("step", _STREAM_STEP)))
    elif path_minutes is not None:
        given["path_minutes"] = path_minutes
    if job == "cloaking" and protect == "record":
        given["person_field"] = None
    function: Callable[..., Release] = getattr(import_module(__package__), own.function)
    return function(records, **(given | parameters))
