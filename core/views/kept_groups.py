"""The areas or streets of an earlier release, laid over the places of a new one. They are public, so cost no ε."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import InputError
from ..period import Period
from ..privacy.ledger import Ledger
from ..publishing.published import AnyRelease, as_published
from ..reading.names import NAME
from ..reading.place_list import Places
from ..result import Layer
from .areas import Areas, meets_target
from .matching import match_places

# An area was made just large enough for its target, so many would miss it narrowly in the next period.
_TOLERANCE = 2.0


@dataclass(frozen=True)
class KeptGroups:
    """`ids` has the earlier id of each place's group, or −1."""

    ids: np.ndarray
    log: list[str]
    names: Mapping[int, str] = field(default_factory=dict)  # by the earlier id

    def areas(self, counts: np.ndarray, variances: np.ndarray, target_error: float) -> Areas:
        """In the place of `merge_areas`. Places that have no earlier area share a further one."""
        numbers, of_place = np.unique(self._area_ids, return_inverse=True)
        areas = Areas(of_place, np.ones(len(numbers), bool))
        sums, errors = (areas.sums(values.reshape(len(of_place), -1)) for values in (counts, variances))
        return Areas(of_place, meets_target(sums, errors, self.loosened(target_error)).all(axis=1))

    def loosened(self, target_error: float) -> float:
        return _TOLERANCE * target_error

    def with_ids(self, areas: Layer) -> Layer:
        """A layer of these areas, with their earlier ids and names."""
        ids = np.unique(self._area_ids)[areas.table["area_id"].to_numpy() - 1]
        table = areas.table.assign(area_id=ids)
        table[NAME] = [self.names.get(number, name) for number, name in zip(ids, table[NAME], strict=True)]
        return replace(areas, table=table)

    @property
    def _area_ids(self) -> np.ndarray:
        return np.where(self.ids < 0, self.ids.max() + 1, self.ids)


def kept_groups(same_as: AnyRelease | None, places: Places, period: Period, ledger: Ledger | None) -> KeptGroups | None:
    """A new stop joins the area of the nearest earlier stop. A new road segment is on no earlier street."""
    earlier = None if same_as is None else as_published(same_as, "SAME_AS")
    if earlier is None or earlier.groups is None:
        return None
    noun, before = earlier.schema.groups_noun, earlier.period()[1]
    if ledger and ledger.earlier_unpublished and (str(period) == str(before) or None in (period.start, before.start)):
        raise InputError(
            f"SAME_AS publishes the {noun} of that release again, so it cannot be a trial that was never published. "
            "Leave out SAME_AS or EARLIER_UNPUBLISHED, or give the releases their own START and END."
        )
    match = match_places(places, earlier.places, "SAME_AS was made for other places")
    rows = match.labels(earlier.groups.of_place, nearest=earlier.schema.all_grouped)
    log = [f"The {len(earlier.groups.ids):,} {noun} of the earlier release are kept, with their ids."]
    new, gone = match.only_in_each(len(earlier.places))
    if new or gone:
        log.append(f"The list of {places.noun}s has changed since then: {new:,} are new, and {gone:,} are gone.")
    names = dict(zip(earlier.groups.ids.tolist(), earlier.groups.layer.table.get(NAME, ()), strict=False))
    return KeptGroups(np.append(earlier.groups.ids, -1)[rows], log, names)
