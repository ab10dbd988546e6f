"""Checks that two releases can be compared, and pairs what they measure."""

from dataclasses import dataclass

from ..errors import InputError
from ..publishing.published import PublishedRelease
from ..report.model import words
from ..views.matching import Match, match_places
from .estimates import Estimates
from .sources import estimates_of
from .times import scaling

# Settings that change what is counted, and not only how exactly.
_COUNTING = {"step_seconds": "STEP", "max_distance": "MAX_DISTANCE", "time_zone": "TIME_ZONE", "speeds": "SPEEDS"}


@dataclass(frozen=True)
class Comparison:
    """`estimates` and `factors` go by the later release's names. `notes` and `warnings` are public."""

    release: PublishedRelease
    estimates: dict[str, Estimates]
    factors: dict[str, float]
    match: Match  # of its places among the later release's
    notes: list[str]
    warnings: list[str]


def compare(
    later: PublishedRelease, measures: dict[str, Estimates], earlier: PublishedRelease, adjust_length: bool, timed: bool
) -> Comparison:
    found = estimates_of(earlier, "EARLIER", timed)
    if earlier.algorithm != later.algorithm:
        raise InputError(
            f"INPUT was made by {later.schema.made_by}, and EARLIER by {earlier.schema.made_by}. They count "
            "different things, so they cannot be compared."
        )
    by_name = {name.casefold(): estimates for name, estimates in found.items()}
    paired, notes = {name: by_name[name.casefold()] for name in measures if name.casefold() in by_name}, []
    if not paired and later.schema.named_by_user and len(measures) == len(found) == 1:
        paired = dict(zip(measures, found.values(), strict=True))
        notes.append(f"The counts {words(list(measures))} are compared with the earlier counts {words(list(found))}.")
    if not paired:
        raise InputError(f"INPUT counts {words(list(measures))}, and EARLIER {words(list(found))}. None is in both.")
    if alone := [name for name in measures if name not in paired]:
        notes.append(f"The earlier release has no {words(alone)}, so no change is given for that.")

    match = match_places(earlier.places, later.places, "EARLIER was made for other places than INPUT")
    scalings = {
        name: scaling(later, earlier, measures[name].measure, each.measure, adjust_length)
        for name, each in paired.items()
    }
    warnings = _differences(later, earlier, match)
    for each in scalings.values():
        lines = warnings if each.doubtful else notes
        lines += [line for line in each.notes if line not in lines]
    return Comparison(earlier, paired, {name: each.factor for name, each in scalings.items()}, match, notes, warnings)


def _differences(later: PublishedRelease, earlier: PublishedRelease, match: Match) -> list[str]:
    found = []
    gone, new = match.only_in_each(len(later.places))
    if gone or new:
        found.append(
            f"The list of {later.places.noun}s has changed: {new:,} are new, and {gone:,} are gone. Each release is "
            "summed over its own list, so this shows as change. The field list_changed says where."
        )
    for key, name in _COUNTING.items():
        if None not in (values := (later.facts.get(key), earlier.facts.get(key))) and values[0] != values[1]:
            found.append(f"{name} is {words(values[0])}, and was {words(values[1])}. That alone can cause a change.")
    if later.period()[1].last <= earlier.period()[1].first:
        found.append("The release that is taken as the earlier one has the later period, so a rise here was a fall.")
    return found
