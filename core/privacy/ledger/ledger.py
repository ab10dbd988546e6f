"""Checks and debits a release in one transaction, before any of its output exists."""

import math
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ...errors import BudgetError, CancelledError
from ...progress import SILENT, Progress
from ..digest import Fingerprints
from ..units import BOARDING, PERSON
from .account import Account
from .admission import Admission
from .charge import Charge
from .spans import Loss
from .store import default_path, scratch_copy, transaction

DEFAULT_POPULATION = "all riders"
_PATIENCE = 1.0  # seconds for which a run holds the ledger before it turns to a copy
T = TypeVar("T")


@dataclass(frozen=True)
class Totals:
    """Public: what the unit of a release loses to it and to all others. They follow from charges alone.

    `unrecorded` says why there are none. `all_periods` is given where a unit can be in other periods too.
    Beside a rider's day or week, `regular` and `all_periods` are the totals of a whole rider.
    """

    unrecorded: str | None = None
    population: str | None = None
    policy: str | None = None
    period: Loss | None = None
    all_periods: Loss | None = None
    regular: Loss | None = None
    entry: int | None = None


@dataclass(frozen=True)
class Unrecorded:
    """Stands in for the ledger where nothing is charged."""

    reason: str

    def check(self, charge: Charge) -> None:
        pass

    def record(self, charge: Charge, fingerprints: Fingerprints) -> tuple[Totals, list[str]]:
        return Totals(self.reason), []

    def streams_since(self, instant: float, until: float = math.inf) -> dict[int, Charge]:
        return {}

    def withdrawn_batches(self, feed: str) -> list[int]:
        return []

    def entries_of(self, facts: Mapping[str, Any], name: str) -> list[int]:
        return []

    def building_on(self, entries: Iterable[int]) -> "Unrecorded":
        return self


class Ledger:
    """A ledger file, and the population and policy that releases are recorded under.

    `earlier_unpublished` is the user's word that the earlier trials of a release were never published.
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
        self._builds_on: frozenset[int] = frozenset()

    @contextmanager
    def account(self, progress: Progress = SILENT, *, verify: bool = False) -> Iterator[Account]:
        """Holds the ledger against all other runs. Changes are kept only if the block ends without an error."""
        with transaction(self.path, verify=verify) as store:
            account = Account(store, self.population, progress)
            yield account
            account.keep_summary()

    def summarise(self, progress: Progress = SILENT, *, afresh: bool = False) -> None:
        """Brings the summary up to date in steps. Other runs can go between them, and a cancel loses only one.

        `afresh` checks the whole file, and makes the summary anew from every entry.
        """
        share = 0.0
        while share < 1:
            with self.account(progress.part(share, share), verify=afresh) as account:
                if afresh:
                    account.summary.forget()
                share = account.summary.upto / account.store.count if account.summary.refresh() else 1
            afresh = False
            progress(share)

    def briefly(self, work: Callable[[Account], T]) -> T:
        """Does `work` in one transaction, which is short even if it has to read every batch of a year.

        Work that takes long is first done on a copy, while other runs go on. That only fills the memo: the real
        transaction decides everything anew, and works out again what has changed since. `work` adds no live batch.
        """
        with suppress(CancelledError), self.account(Progress(cancelled=lambda: time.monotonic() > end)) as account:
            end = time.monotonic() + _PATIENCE
            return work(account)
        self.summarise()
        rehearsal = None
        with suppress(BudgetError, sqlite3.Error), scratch_copy(self.path) as store:
            work(rehearsal := Account(store, self.population))
            rehearsal.keep_summary()
        with self.account() as account:
            if rehearsal:
                account.learn_from(rehearsal)
            return work(account)

    def check(self, charge: Charge) -> None:
        """Refuses, before the data is read, what `record` would refuse whatever the data."""

        def work(account: Account) -> None:
            admission = Admission(account, charge, self._builds_on, earlier_unpublished=self.earlier_unpublished)
            admission.refuse_conflicts()
            admission.hold_to_ceiling(measured=False)

        self.briefly(work)

    def record(self, charge: Charge, fingerprints: Fingerprints) -> tuple[Totals, list[str]]:
        """The totals, and warnings that are private. Only the meter calls it."""
        if not charge.live:
            return self.briefly(lambda account: self._record(account, charge, fingerprints))
        with self.account() as account:
            return self._record(account, charge, Fingerprints())

    def _record(self, account: Account, charge: Charge, fingerprints: Fingerprints) -> tuple[Totals, list[str]]:
        admission = Admission(account, charge, self._builds_on, earlier_unpublished=self.earlier_unpublished)
        admission.refuse_conflicts()
        repeats = admission.repeats(fingerprints)
        warnings = admission.limit_repeats(repeats)
        admission.hold_to_ceiling(repeats)
        policy, unit = self.policy or account.ceiling().policy, charge.unit
        in_others = charge.bounded and unit.kind != "path" and (unit != BOARDING or not charge.period_checked)
        by_days = unit.kind == "days"
        ever = admission.total_over_all_periods(PERSON if by_days else unit) if in_others else None
        account.withdraw(admission.trials)
        entry = account.add(charge, policy, set(filter(None, fingerprints.tables)), self._builds_on)
        # Worked out once the release is an entry, the summary can keep the answer.
        in_period = admission.total(unit, [charge.period], []) if charge.bounded else None
        regular = admission.total(PERSON, [charge.period], []) if by_days else None
        if admission.trials:
            runs = ", ".join(str(entry.id) for entry in admission.trials)
            warnings.append(f"Earlier runs ({runs}) are now recorded as never published. Delete their outputs.")
        elif self.earlier_unpublished:
            warnings.append("No earlier run has this algorithm, period and places, so none was marked as unpublished.")
        return Totals(None, self.population, policy, in_period, ever, regular, entry), warnings

    def streams_since(self, instant: float, until: float = math.inf) -> dict[int, Charge]:
        """This population's runs with windows that end after `instant`, and by `until`, by their numbers."""
        with self.account() as account:
            entries = account.counted(account.store.releases_ending(self.population, instant, until))
            return {entry.id: account.charge(entry) for entry in entries if entry.body["windows"]}

    def withdrawn_batches(self, feed: str) -> list[int]:
        """The entries of a live feed that are marked as never published."""
        with self.account() as account:
            entries = map(account.store.entry, sorted(account.withdrawn))
            return [entry.id for entry in entries if (entry.body["windows"] or {}).get("feed") == feed]

    def entries_of(self, facts: Mapping[str, Any], name: str) -> list[int]:
        """The entry of the release whose statement has these `facts`. It is refused if marked as never published.

        A statement that has no entry's number may match several trials. `name` is the parameter, for the message.
        """
        if not facts.get("population") or not self.path.exists():
            return []
        with self.account() as account:
            found = account.entries_stating(facts)
            counted = account.counted(found)
        if found and not counted:
            raise BudgetError(
                f"{name} is ledger run {found[-1].id}, which is marked as never published. Whatever is made from it "
                "would show something of it. Use a release that was published."
            )
        return [entry.id for entry in counted[-1:]]

    def building_on(self, entries: Iterable[int]) -> "Ledger":
        """This ledger, for a release that shows something of these entries. They can then not be withdrawn."""
        ledger = copy(self)
        ledger._builds_on = self._builds_on | set(entries)
        return ledger


Recorder = Ledger | Unrecorded
NO_LEDGER = Unrecorded("this release was not recorded in a ledger")
