"""The kinds of release. Each describes itself in the file `kind.py` of its own folder, and has one line here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import NamedTuple

import pandas as pd

from ..errors import InputError
from ..report.parts import Section
from .schema import Schema

# By the algorithm's id: the kind's folder, and its name in that folder's `kind.py`.
_HOMES = {
    "privatizestopcounts": ("stops", "STOP_COUNTS"),
    "privatizetrips": ("trips", "TRIPS"),
    "privatizeloads": ("loads", "LOADS"),
    "privatizetraffic": ("traffic", "TRAFFIC"),
    "replaytrajectorystream": ("stream", "STREAM"),
    "summarizerelease": ("summary", "SUMMARY"),
    "cloaktimestamps": ("cloaking", "CLOAKED"),
    "cloakingwindowband": ("cloaking", "WINDOWS"),
}
ALGORITHMS = tuple(_HOMES)
MODELLED = (
    "Every row is an estimate from a model, not a measurement, and has no margin. Add up many rows: one row says "
    "little, and can miss what is unusual at its place or time."
)


@dataclass(frozen=True)
class LayerKind:
    """One layer of a kind of release."""

    name: str  # of its files in a package
    title: str
    holds: str
    fields: Mapping[str, str] = field(default_factory=dict)  # the meanings that differ from those of its kind
    modelled: bool = False  # its rows are a model's estimates, and have no margins
    mapped: bool = True  # it gets a map of its own in a package
    shown_by: str = ""  # the key of a layer whose map takes the place of its own
    backdrop: str = ""  # a sentence for the captions, if it keeps its style where it lies under other layers
    whole: str = ""  # the key of a layer that has the same places, with one row each for the whole period
    timed_by: str = ""  # the key of a layer whose busiest time it opens on, since merged times flatten a short peak
    listed: bool = False  # a package's page offers its rows in the search, though they have no shapes

    @property
    def description(self) -> str:
        """What it holds, after what a reader must know of a model."""
        return f"{MODELLED} {self.holds}" if self.modelled else self.holds


@dataclass(frozen=True, eq=False)
class Figure:
    """How a package's page shows a field. Counts, and fields with a margin, are shown even if they have none."""

    title: str = ""  # to choose it by; a style of the same name is pictured
    unit: str = ""  # "{}" stands for what is counted
    rates: Mapping[str, str] = field(default_factory=dict)  # fields to colour it by, and their units
    verdict: str = ""  # a field of words to colour it by
    modelled: str = ""  # a field that stands in where it is blank
    of_period: bool = False  # each of a place's rows by time repeats it
    signed: bool = False  # it is a change, so it may be negative
    adds_up: bool = False  # over the routes that serve one stop
    offered: bool = True


class Profile(NamedTuple):
    """A layer from which a package can chart the hours of the day."""

    key: str
    label: str = ""  # if empty, the name of what the layer counts
    field: str = ""  # if empty, the layer's first count
    levels: bool = False  # a value stands at each moment of its row, and is no sum over the row's time
    minutes: bool = False  # a value is minutes spent, so the chart shows how many were present
    rows: tuple[str, str] | None = None  # a field, and its value in the rows that split the whole by time alone


@dataclass(frozen=True)
class Kind:
    """What the code outside a kind's folder needs to know of it. Layers are named by their keys."""

    layers: Mapping[str, LayerKind]
    fields: Mapping[str, str]  # what each field means, in plain words
    counts: str = "count"  # what a `noisy_count` with no prefix counts
    counts_fact: str = ""  # the statement's fact that says so instead
    other_counts: Mapping[str, str] = field(default_factory=dict)  # figures that are no `noisy_count`, and their units
    levels: bool = False  # a count stands at each moment of its row, and is no sum over the row's time
    profiles: tuple[Profile, ...] = ()  # the first that has rows by time is charted
    charts: Callable[[pd.DataFrame], list[Section]] | None = None  # further ones for a package
    charted: str = "output"  # the layer whose rows they are made from
    figures: Mapping[str, Figure] = field(default_factory=dict)  # by field, the most telling first
    verdicts: Mapping[str, str] = field(default_factory=dict)  # the colour of each word in a field of verdicts
    ground: tuple[str, ...] = ("output",)  # the first that has shapes lies under the layer of each map
    first_map: str = "output"
    public_texts: tuple[str, ...] = ()  # its own text parameters that the public manifest may hold
    schema: Schema | None = None  # without one, it can be neither summarized nor repeated

    def layer(self, key: str) -> LayerKind:
        """A layer that is not listed is named after its key."""
        return self.layers.get(key) or LayerKind(key, key.replace("_", " ").capitalize(), "")

    def maps(self, spatial: Mapping[str, pd.DataFrame], share_published: float | None) -> tuple[list[str], str | None]:
        """Of the layers with shapes: those that get a map, the most telling first, and the one to draw with each."""
        ground = next((key for key in self.ground if key in spatial), None)
        shown = [
            key
            for key, rows in spatial.items()
            if self.layer(key).mapped and self.layer(key).shown_by not in spatial and self._has_figures(rows)
        ]
        if not shown:
            return [ground or next(iter(spatial))], None
        first = "areas" if share_published is not None and share_published < 0.5 else self.first_map
        return sorted(shown, key=lambda key: key != first), ground

    def counted_fields(self, rows: pd.DataFrame) -> dict[str, str]:
        """The fields that hold the figures, with the name of what each counts: "" if it has none."""
        counts = {f: f.removesuffix("noisy_count")[:-1] for f in map(str, rows) if f.endswith("noisy_count")}
        return counts or {field: name for field, name in self.other_counts.items() if field in rows}

    def _has_figures(self, rows: pd.DataFrame) -> bool:
        fields = list(self.counted_fields(rows))
        return not fields or bool(rows[fields].notna().any(axis=None))


def kind_of(algorithm: str) -> Kind:
    if algorithm not in _HOMES:
        raise InputError("This release was made by a later Transit Privacy. Upgrade the plugin.")
    folder, name = _HOMES[algorithm]
    kind: Kind = getattr(import_module(f"...{folder}.kind", __name__), name)
    return kind


def schema_of(algorithm: str) -> Schema:
    return kind_of(algorithm).schema or Schema("another algorithm")
