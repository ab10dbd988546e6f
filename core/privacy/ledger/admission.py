"""The rules by which the ledger admits or refuses one more release."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from fractions import Fraction

from ...errors import BudgetError
from ...period import Period
from ...wording import at_most
from ..digest import Fingerprints
from ..units import Unit
from .account import CEILING_UNITS, Account, same_feed
from .charge import Charge
from .spans import NO_BOUND, Loss
from .store import Entry
from .totals import overlap, whole_loss

REPEAT_LIMIT = 5  # the median of ten releases at ε = 1 gives back 94% of counts exactly
_RUNS_NAMED = 12
_TRIALS_LAST = timedelta(days=1)
_WITHDRAW = "If they were never published, say so with EARLIER_UNPUBLISHED, or by number in Manage privacy ledger."


class Admission:
    """The release shows something of the entries that it `builds_on`.

    With `earlier_unpublished`, the user says that the earlier trials of this release were never published.
    """

    def __init__(
        self, account: Account, charge: Charge, builds_on: frozenset[int], *, earlier_unpublished: bool
    ) -> None:
        self._account, self._charge, self._builds_on = account, charge, builds_on
        end = charge.period.last
        same_end = account.store.releases_ending(account.population, end - 1, end) if earlier_unpublished else []
        self.trials = [entry for entry in account.counted(same_end) if self._is_trial(entry)]
        self._left_out = {entry.id for entry in self.trials}
        self._beside = self._without_trials(account.overlapping(charge))

    def total(self, unit: Unit, periods: Sequence[Period], more: Sequence[Charge]) -> Loss:
        """What the releases that count, and `more`, cost a unit in any one of `periods`."""
        return self._account.total(unit, [*self._near(periods, unit.extent).values(), *more], periods)

    def total_over_all_periods(self, unit: Unit) -> Loss:
        """The sum over this and every release that counts, as if all overlapped."""
        releases = [*self._near([Period()]).values(), self._charge]
        return sum((whole_loss(unit, release) for release in releases), Fraction(0))

    def refuse_conflicts(self) -> None:
        """Reads only what was declared or is published."""
        charge = self._charge
        self._refuse_new_population()
        self._account.refuse_withdrawing(self.trials)
        if unpublished := sorted(self._builds_on & (self._account.withdrawn | self._left_out)):
            raise BudgetError(
                f"This release builds on ledger run {unpublished[0]}, so that run cannot be one that was never "
                "published. Leave out SAME_AS, EARLIER or EARLIER_UNPUBLISHED."
            )
        if charge.epsilon is None:
            conflicts = {number: why for number, other in self._beside.items() if (why := _subtractable(other, charge))}
            if conflicts:
                raise BudgetError(
                    f"This period was cloaked before {min(conflicts.values())} (ledger runs {_numbers([*conflicts])}). "
                    "Subtracting one feed from the other would show the riders who were withheld. Publish the earlier "
                    f"feed, or set START and END to a period that those runs do not cover. {_WITHDRAW} "
                    "If they were of other riders or other days, give this run a POPULATION of its own."
                )
        if charge.live:
            for other in map(self._account.charge, self._account.entries_near(replace(charge.period, end=None))):
                if same_feed(other, charge) and other.period.last > charge.period.first:
                    raise BudgetError(f"Another run has just released this feed {other.period}. Run this batch again.")

    def hold_to_ceiling(self, repeats: Sequence[Entry] = (), *, measured: bool = True) -> None:
        """Refuses a release that takes a total past the ceiling. `repeats` count, whatever period they declared.

        A release with windows has no debits until it is `measured`, and is taken to spend all of its ε.
        """
        ceiling, charge = self._account.ceiling(), self._charge
        if ceiling.epsilon is None:
            return
        named = self._on_calendar(CEILING_UNITS[ceiling.unit])
        own = [self._account.charge(entry) for entry in repeats if entry.population == self._account.population]
        moved = [replace(other, period=charge.period) for other in own if not overlap(other.period, charge.period)]
        main = named or charge.unit
        spent = self.total(main, [charge.period], [*moved, charge]) if charge.bounded else NO_BOUND
        if charge.windows and charge.epsilon and not measured and main == charge.unit:
            spent = self._account.total(main, self._beside.values(), [charge.period]) + charge.epsilon
        if spent > ceiling.epsilon:
            raise BudgetError(self._over(main, spent, ceiling.epsilon, bool(moved)))
        # The new release also adds to the totals that earlier statements have printed.
        promised: dict[Unit, list[Period]] = defaultdict(list)
        for other in self._beside.values():
            if other.bounded:
                unit = named or other.unit
                promised[unit].append(charge.period if unit.kind == "path" else other.period)
        for unit, periods in promised.items():
            if spent := self._raised_past(ceiling.epsilon, unit, list(dict.fromkeys(periods))):
                raise BudgetError(self._over(unit, spent, ceiling.epsilon, False))

    def repeats(self, fingerprints: Fingerprints) -> list[Entry]:
        """The runs that count and measured the same table of the same data, in any population."""
        store = self._account.store
        older = [e for e in store.entries_of_data(fingerprints.version_1) if self._account.charge(e).subject is None]
        found = {entry.id: entry for entry in (*older, *store.entries_of_data(filter(None, fingerprints.tables)))}
        return self._account.counted(found[number] for number in sorted(found) if number not in self._left_out)

    def limit_repeats(self, repeats: Sequence[Entry]) -> list[str]:
        """Refuses a rerun that averaging would turn into the truth, and warns of any other."""
        if not repeats:
            return []
        before = f"The same data was released before (ledger runs {_numbers([entry.id for entry in repeats])})"
        if self._charge.epsilon is None:
            return [f"{before}. Publish one of these results only."]
        spent = self._charge.epsilon + sum(self._account.charge(entry).epsilon or 0 for entry in repeats)
        if spent > REPEAT_LIMIT:
            raise BudgetError(
                f"{before}. This run would take it to a total ε of {at_most(spent)}, over {REPEAT_LIMIT}: averaging "
                f"the runs would undo the noise. Publish an earlier result. {_WITHDRAW}"
            )
        return [
            f"{before}; its total ε is now {at_most(spent)}. "
            "Publish one of these results only: averaging them undoes the noise."
        ]

    def _refuse_new_population(self) -> None:
        """A mistyped name would otherwise escape every ceiling."""
        account, name = self._account, self._account.population
        known = account.store.has("release", name) or account.store.has("ceiling", name)
        if not known and (limited := account.with_ceilings()):
            raise BudgetError(
                f"The ledger has a ceiling for “{'” and “'.join(limited)}”, but does not know the POPULATION “{name}”. "
                "Check its spelling. If these are other people, first give them a ceiling of their own in Manage "
                "privacy ledger, or REMOVE_CEILING for none."
            )

    def _on_calendar(self, unit: Unit | None) -> Unit | None:
        """A ceiling's days are those of the latest release by days nearby, else those of this period's own offset."""
        if unit is None or unit.kind != "days":
            return unit
        period = self._charge.period
        nearby = [*self._near([period], unit.extent).values(), self._charge]
        zones = [release.unit.zone for release in nearby if release.unit.kind == "days"]
        return replace(unit, zone=zones[-1] if zones else _offset_of(period))

    def _raised_past(self, ceiling: Fraction, unit: Unit, periods: list[Period]) -> Loss:
        """A total of one of the periods that this release raises and leaves over the ceiling, or else 0."""
        spent = self.total(unit, periods, [self._charge])
        if spent <= ceiling or spent > self.total(unit, periods, []):
            return spent if spent > ceiling else Fraction(0)
        # The highest total was over the ceiling before, and may hide another that passes it now.
        each = (self._raised_past(ceiling, unit, [period]) for period in periods if len(periods) > 1)
        return next((loss for loss in each if loss), Fraction(0))

    def _near(self, periods: Sequence[Period], length: int = 0) -> dict[int, Charge]:
        return self._without_trials(self._account.near(_around(periods), length, self._charge))

    def _without_trials(self, charges: dict[int, Charge]) -> dict[int, Charge]:
        return {number: charge for number, charge in charges.items() if number not in self._left_out}

    def _is_trial(self, entry: Entry) -> bool:
        """By what was declared, never by content. With no period, last month's release would look the same."""
        new, old = self._charge, self._account.charge(entry)
        declared = [(c.algorithm, c.subject, c.period.start, c.period.end) for c in (new, old)]
        recent = datetime.now(timezone.utc) - datetime.fromisoformat(entry.body["recorded"]) < _TRIALS_LAST
        if old.published and new.published and not overlap(old.published.span, new.published.span):
            return False
        return declared[0] == declared[1] and not (new.live or old.live) and (recent or None not in declared[0])

    def _over(self, unit: Unit, spent: Loss, ceiling: Fraction, repeated: bool) -> str:
        limit = f"The ceiling of {at_most(ceiling)} for “{self._account.population}”"
        if not self._charge.bounded:
            return (
                f"{limit} allows neither a cloaked feed nor withholding by the true count: no ε covers them, so the "
                "loss would have no bound. Publish noisy counts alone, or remove the ceiling in Manage privacy ledger."
            )
        numbers = [number for number, other in self._beside.items() if not other.live]
        named = [f"ledger runs {_numbers(numbers)}"] * bool(numbers) + ["a live feed"] * (
            len(numbers) < len(self._beside)
        )
        runs = f" Releases that cover this period: {', and '.join(named)}. {_WITHDRAW}"
        if spent == NO_BOUND:
            return (
                f"{limit} would be broken: the loss for {unit.text} would have no bound, since a release of this "
                "period protects a smaller unit, or is cloaked. To publish releases with different units, give the "
                "ceiling the smallest of them (CEILING_UNIT in Manage privacy ledger)." + runs * bool(self._beside)
            )
        return (
            f"{limit} would be broken: this run would take the loss for {unit.text} to ε = {at_most(spent)}. "
            + "The same data was released for another period, and counts here too. " * repeated
            + "Lower EPSILON, or see Manage privacy ledger."
            + runs * bool(self._beside)
        )


def _around(periods: Sequence[Period]) -> Period:
    """From the first start to the last end, on the clock of the first."""
    first, last = min(periods, key=lambda period: period.first), max(periods, key=lambda period: period.last)
    return Period(first.start, last.end, zoned=periods[0].zoned)


def _offset_of(period: Period) -> str | None:
    """The time zone in which its START or END was written, as a fixed offset."""
    instant, text = (period.start, period.start_text) if period.start_text else (period.end, period.end_text)
    if not period.zoned or instant is None or text is None:
        return "UTC" if period.zoned else None
    written = datetime.fromisoformat(text[:19]).replace(tzinfo=timezone.utc).timestamp()
    return str(timezone(timedelta(seconds=written - instant // 1000)))


def _subtractable(old: Charge, new: Charge) -> str | None:
    """How two releases without ε differ, if they may show the same records. The same rows again show nothing new."""
    if old.epsilon is not None or old.subject not in (None, new.subject):
        return None
    if any(charge.published and not charge.published.days for charge in (old, new)):
        return None
    if not overlap(*(charge.published.span if charge.published else charge.period for charge in (old, new))):
        return None
    if old.subject is None:
        return "by version 0.1, which did not record its settings"
    if old.layout != new.layout:
        return "with other settings"
    before, now = (charge.published.days if charge.published else {} for charge in (old, new))
    changed = sorted(day for day in before.keys() & now.keys() if before[day] != now[day])
    return f"with these settings, but with other rows on {changed[0]}" if changed else None


def _numbers(runs: Sequence[int]) -> str:
    return ", ".join(map(str, runs[:_RUNS_NAMED])) + " and more" * (len(runs) > _RUNS_NAMED)
