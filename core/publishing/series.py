"""Same as an earlier release: which of its settings a new run takes over."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any, ParamSpec

from ..errors import InputError
from ..report.model import Statement
from ..result import Release
from .kinds import schema_of
from .published import PublishedRelease, as_published

P = ParamSpec("P")
_OF_ONE_RUN = ("input", "start", "end", "days", "title", "earlier_unpublished", "same_as", "seed", "progress")
_NOT_PUBLIC = (
    "counts",
    "taps",
    "positions",
    "gtfs",
    "routes",
    "stops",
    "zones",
    "segments",
    "cells",
    "no_card_ids",
    "ledger",
)
_NO_GROUPS = "The areas or streets of SAME_AS cannot be kept: a layer that they need was skipped, moved or changed."


@dataclass(frozen=True)
class TakenOver:
    """`values` are those that the new run lacks. `changed` has (earlier, new) for those that it sets otherwise."""

    values: dict[str, Any]
    changed: dict[str, tuple[Any, Any]]
    kept: dict[str, Any]

    @property
    def log(self) -> list[str]:
        listed = [f"{name.upper()} = {_shown(value)}" for name, value in self.kept.items() if _is_set(value)]
        return [f"Taken over from the earlier release: {'; '.join(listed)}."] if listed else []

    @property
    def warnings(self) -> list[str]:
        listed = [
            f"{name.upper()} is {_shown(new)}, and was {_shown(old)}" for name, (old, new) in self.changed.items()
        ]
        return [f"Set otherwise than in the earlier release: {'; '.join(listed)}."] if listed else []


def take_over(earlier: Mapping[str, Any], given: Mapping[str, Any], free: Collection[str] = ()) -> TakenOver:
    """The period is never taken over, and what is `given` wins. A change to one of `free` is not worth a warning."""
    usable = {name: value for name, value in earlier.items() if name.lower() not in _OF_ONE_RUN}
    differing = [name for name, value in usable.items() if name in given and _shown(given[name]) != _shown(value)]
    return TakenOver(
        {name: value for name, value in usable.items() if name not in given},
        {name: (usable[name], given[name]) for name in differing if name not in free},
        {name: value for name, value in usable.items() if name not in differing},
    )


def refuse_other_algorithm(earlier: str, own: str) -> None:
    if earlier != own:
        wanted, found = schema_of(own).made_by, schema_of(earlier).made_by
        raise InputError(f"SAME_AS must be a release of {wanted}, and this one was made by {found}.")


def repeatable(algorithm: str) -> Callable[[Callable[P, Release]], Callable[P, Release]]:
    """For a function with the argument `same_as`. Its release remembers the arguments, for the next one to take."""

    def decorate(privatize: Callable[P, Release]) -> Callable[P, Release]:
        signature = inspect.signature(privatize)

        @wraps(privatize)
        def run(*args: P.args, **kwargs: P.kwargs) -> Release:
            given: dict[str, Any] = dict(zip(signature.parameters, args, strict=False)) | kwargs
            earlier = None if given.get("same_as") is None else as_published(given["same_as"], "SAME_AS")
            if earlier:
                refuse_other_algorithm(earlier.algorithm, algorithm)
                kwargs["same_as"] = earlier
                if ledger := given.get("ledger"):
                    kwargs["ledger"] = ledger.building_on(ledger.entries_of(earlier.facts, "SAME_AS"))
            taken = take_over(earlier.settings if earlier else {}, given)
            release = privatize(*args, **(kwargs | taken.values))  # type: ignore[arg-type]
            defaults = {name: p.default for name, p in signature.parameters.items() if p.default is not p.empty}
            used = defaults | given | taken.values
            settings = {name: value for name, value in used.items() if name not in (*_OF_ONE_RUN, *_NOT_PUBLIC)}
            statement, figures, private = release.statement, release.figures, release.private
            if earlier:
                figures = figures | {"legends": earlier.figures.get("legends", {})}
                statement = _following(statement, earlier)
                if earlier.schema.groups and earlier.groups is None:
                    private = replace(private, warnings=[_NO_GROUPS, *private.warnings])
            return Release(
                replace(release.public, statement=statement, figures=figures, algorithm=algorithm, settings=settings),
                replace(private, log=taken.log + private.log, warnings=taken.warnings + private.warnings),
            )

        return run

    return decorate


def _following(statement: Statement, earlier: PublishedRelease) -> Statement:
    """The earlier groups follow the earlier noise, so they are only as safe to publish as that release is."""
    facts, groups = earlier.facts, earlier.schema.groups_noun
    reused = (
        f"The {groups} of an earlier release (made on {facts['date']}, period {facts['period']}), used again. "
        "So that they stay on the map, their figures may have up to twice the target error."
    )
    return replace(
        statement.titled(publisher=facts["publisher"]),
        assumed_public=[*statement.assumed_public, reused] if earlier.groups else statement.assumed_public,
        seeded=statement.seeded or facts["publishable"] is not True,
    )


def _is_set(value: Any) -> bool:
    return _shown(value) not in ("empty", "no")


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(_shown, value)) or "empty"
    return "empty" if value is None else f"{value:.10g}" if isinstance(value, int | float) else str(value) or "empty"
