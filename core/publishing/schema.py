"""How a kind of release is read back once it is published, to be summarized or repeated."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .listing import result_field

Facts = Mapping[str, Any]


@dataclass(frozen=True)
class Measure:
    """Something that adds up over places, such as boardings. Each error is the terms of a `SumError`."""

    name: str
    error: Facts  # of a sum over places
    field: str = "noisy_count"
    prefix: str | None = None  # of its fields, where the release has several measures
    decimals: int = 0
    model: tuple[str, str] | None = None  # the fields of "model" with its place ("" for the first) and its amount
    band_error: Facts | None = None  # of a sum of the model in one time interval
    flow_error: Facts | None = None  # of a sum of the model from some origins to some destinations
    total: tuple[float, float] | None = None  # with its margin, for a release that has no layer "totals"
    threshold: float = np.inf  # the most that a withheld place has
    days: int = 1  # that each figure is a mean over
    partial: bool = False  # some records may lack it, and are then in no sum

    @property
    def column(self) -> str:
        """A prefix that is the field itself is not repeated: `vehicle_km` has the margin `vehicle_km_margin95`."""
        return self.field if self.prefix == self.field else result_field(self.prefix, self.field)

    @property
    def margin(self) -> str:
        return result_field(self.prefix, "margin95")


@dataclass(frozen=True)
class Ratio:
    """The sum of one measure over that of another, times `factor`. Both are given by name."""

    name: str
    field: str  # it is also the prefix of its other fields
    numerator: str
    denominator: str
    factor: float = 1
    correlation: float = 0  # of the two sums' errors
    change_correlation: float | None = None  # if that of the errors which each release draws anew is another


@dataclass(frozen=True)
class Schema:
    """Layers are named by their keys. The first field of a layer of places or of groups is the id.

    The first row of the layer "totals" is the whole system. Its rows by time have "band" in their first field.
    `measures` is given the statement's facts, the key figures and the fields of "output". It may refuse the release.
    """

    made_by: str  # the algorithm's name in the toolbox
    measures: Callable[[Facts, Facts, Collection[str]], Sequence[Measure]] | None = None  # None: it cannot be summed
    ratios: Sequence[Ratio] = ()  # each is given where the release has both of its measures
    places: str = "output"  # it has every place; its figures are blank where they are withheld
    noun: str = "stop"
    polygon_noun: str = ""  # if places that are polygons have another
    id_figure: str = ""  # the key figure that names the places' id field, if that is not the first field
    groups: Sequence[str] = ("areas",)  # the first is kept by SAME_AS; a summary uses the first that has rows
    members: str = "stop_ids"  # the field that lists the places of a group
    groups_noun: str = "areas"
    all_grouped: bool = True  # every place is in a group, so a new place joins that of its neighbour
    left_out: Sequence[str] = ()  # sentences on what its sums lack, for the statement of a summary
    named_by_user: bool = False  # the measures' names are not fixed, so two releases may name one differently
