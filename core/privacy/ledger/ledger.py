"""Checks and debits a release in one transaction, before any of its output exists."""

import os
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from ...errors import BudgetError
from ...report.model import Fact, words
from ...result import Layer
from ...sample.site import is_sample
from .charge import Charge
from .store import Entry, Store, default_path, transaction
from .totals import total, worst_total

DEFAULT_POPULATION = "all riders"
REPEAT_LIMIT = 5  # the median of ten releases at ε = 1 gives back 94% of counts exactly
UNPUBLISHED_PLEDGE = "The earlier runs were never published, and I did not choose among them by their true error"
PER = {"boarding": "per boarding", "person": "per person", "window": "per window"}


@dataclass(frozen=True)
class Receipt:
    facts: list[Fact]  # public
    warnings: list[str] = field(default_factory=list)  # private: a repeat is known from the true data


@dataclass(frozen=True)
class Unrecorded:
    """Stands in for the ledger where nothing is charged."""

    reason: str

    def check(self, charge: Charge) -> None:
        pass

    def record(self, charge: Charge, *, new_ticks_only: bool = False) -> Receipt:
        return Receipt([Fact("ledger_total", "Ledger total", None, self.reason)])

    def streams_since(self, instant: float) -> list[Charge]:
        return []


class Ledger:
    """A ledger file, and the population and policy that releases are recorded under.

    `earlier_unpublished` is the user's pledge (UNPUBLISHED_PLEDGE) about earlier runs on the same data.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        population: str | None = None,
        *,
        policy: str | None = None,
        earlier_unpublished: bool = False,
    ) -> None:
        self.path = Path(path) if path else default_path()
        self.population = " ".join((population or "").casefold().split()) or DEFAULT_POPULATION
        self.policy = policy
        self.earlier_unpublished = earlier_unpublished

    def check(self, charge: Charge) -> None:
        """Refuses at once what `record` would refuse after the data has been read."""
        with transaction(self.path) as store:
            if charge.epsilon and not self.earlier_unpublished:
                period = charge.period
                beside = self._charges(store, period.first, period.last)
                beside = [c for c in beside if c.period.last > period.first and c.period.first < period.last]
                self._hold_to_ceiling(store, charge, total(beside, charge) + charge.epsilon)

    def record(self, charge: Charge, *, new_ticks_only: bool = False) -> Receipt:
        """`new_ticks_only` refuses a stream whose feed has already released any of its period."""
        reach = charge.windows.length if charge.windows else 0
        span = (charge.period.first - reach, charge.period.last + reach)
        with transaction(self.path) as store:
            warnings = self._mind_repeats(store, charge)
            charges = self._charges(store, *span)
            if new_ticks_only:
                _refuse_released_ticks(charges, charge)
            if charge.scope == "window":  # the windows of other feeds may be longer than this one's
                longest = max((c.windows.length for c in charges if c.windows), default=0)
                charges = self._charges(store, span[0] - longest, span[1] + longest)
            charges.append(charge)
            if charge.epsilon:
                self._hold_to_ceiling(store, charge, worst_total(charges, charge))
            policy = self.policy or ceiling_of(store, self.population).get("policy")
            body = {**charge.to_json(), "policy": policy}
            store.append("release", self.population, body, span, charge.digests)
            facts = [Fact("population", "Population", self.population), *self._totals(store, charges, charge)]
        return Receipt(facts + ([Fact("policy", "Policy", policy)] if policy else []), warnings)

    def streams_since(self, instant: float) -> list[Charge]:
        """This population's stream runs that end after `instant`, oldest first."""
        with transaction(self.path) as store:
            return [c for c in self._charges(store, instant) if c.windows and c.period.last > instant]

    def _charges(self, store: Store, *span: float) -> list[Charge]:
        entries = published(store, store.entries("release", self.population, *span))
        return [Charge.from_json(entry.body) for entry in entries]

    def _totals(self, store: Store, charges: list[Charge], charge: Charge) -> list[Fact]:
        if charge.epsilon is None:
            return [Fact("ledger_total", "Ledger total", None, "recorded with no ε")]
        spent = total(charges, charge)
        text = f"ε = {words(spent)} {PER[charge.scope]}, for all releases that cover this period"
        facts = [Fact("ledger_total", "Ledger total", spent, text)]
        if charge.scope == "person":  # a rider, unlike a boarding, is in every period
            ever = sum(c.epsilon or 0 for c in self._charges(store) if c.scope == "person")
            facts.append(Fact("ledger_total_all_periods", "Ledger total for a person seen in every period", ever))
        return facts

    def _hold_to_ceiling(self, store: Store, charge: Charge, spent: Fraction) -> None:
        ceiling = ceiling_of(store, self.population).get("epsilon")
        if ceiling is not None and spent > Fraction(ceiling):
            raise BudgetError(
                f"This run would take “{self.population}” to ε = {words(spent)} {PER[charge.scope]}, over its "
                f"ceiling of {words(Fraction(ceiling))}. Lower EPSILON, declare a period (START and END) that "
                "earlier releases do not cover, or see Manage privacy ledger."
            )

    def _mind_repeats(self, store: Store, charge: Charge) -> list[str]:
        earlier = published(store, store.entries_of_data(charge.digests))
        if not earlier:
            return []
        runs = ", ".join(str(entry.id) for entry in earlier)
        if charge.epsilon is None:
            return [
                f"The same data was released before (ledger runs {runs}). Publish one of these results only: "
                "where their windows or cells differ, one narrows the other."
            ]
        if self.earlier_unpublished:
            for entry in earlier:
                store.append("unpublished", entry.population, {"run": entry.id, "reason": UNPUBLISHED_PLEDGE})
            return [f"Earlier runs on this data ({runs}) are now recorded as never published. Delete their outputs."]
        spent = charge.epsilon + sum(Fraction(entry.body["epsilon"] or 0) for entry in earlier)
        if spent > REPEAT_LIMIT:
            raise BudgetError(
                f"The same data was released before (ledger runs {runs}). This run would take it to a total ε "
                f"of {words(spent)}, over {REPEAT_LIMIT}: averaging the runs would undo the noise. Publish an "
                f"earlier result or, if it is true, tick “{UNPUBLISHED_PLEDGE}” (EARLIER_UNPUBLISHED)."
            )
        return [
            f"The same data was released before (ledger runs {runs}); its total ε is now {words(spent)}. "
            "Publish one of these results only: averaging them undoes the noise."
        ]


Books = Ledger | Unrecorded


def books_for(ledger: Ledger | None, places: Layer | None = None) -> Books:
    """Where a release about the public list `places` is recorded."""
    if places is not None and is_sample(places):
        return Unrecorded("sample data is not charged")
    return ledger or Unrecorded("this release was not recorded in a ledger")


def published(store: Store, releases: list[Entry]) -> list[Entry]:
    withdrawn = {entry.body["run"] for entry in store.entries("unpublished")}
    return [entry for entry in releases if entry.id not in withdrawn]


def ceiling_of(store: Store, population: str) -> dict[str, str | None]:
    """The `epsilon` and `policy` last set for a population."""
    entries = store.entries("ceiling", population)
    return entries[-1].body if entries else {}


def _refuse_released_ticks(charges: list[Charge], charge: Charge) -> None:
    assert charge.windows
    for other in charges:
        if other.windows and other.windows.feed == charge.windows.feed and other.period.last > charge.period.first:
            raise BudgetError(f"Another run has just released this feed {other.period}. Run this batch again.")
