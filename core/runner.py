"""What every release does around its own measurements: the period, `same_as`, the meter and the statement."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

from .privacy.digest import Fingerprints
from .privacy.ledger import Charge, Ledger, Windows
from .privacy.meter import Meter, Receipt
from .privacy.units import Unit
from .publishing.published import AnyRelease
from .publishing.recorder import recorder_for
from .reading.clock import Clock, Moment
from .reading.place_list import Places
from .report.model import Statement
from .result import Layer, Private, Public, Release
from .views.kept_groups import KeptGroups, kept_groups


class Run:
    """A release makes one, calls `open` when its public inputs are checked, measures, and returns `finish`."""

    def __init__(
        self,
        algorithm: str,
        start: Moment | None,
        end: Moment | None,
        clock: Clock | None,
        same_as: AnyRelease | None,
        ledger: Ledger | None,
        seed: int | None,
    ) -> None:
        self.clock, self.period = (clock or Clock()).period(start, end)
        self.kept: KeptGroups | None = None  # the areas or streets of `same_as`, once the run is open
        self._algorithm, self._same_as, self._ledger, self._seed = algorithm, same_as, ledger, seed

    def open(
        self,
        places: Places,
        unit: Unit,
        epsilon: Fraction,
        subject: str,
        windows: Windows | None = None,
        *,
        period_checked: bool = True,
    ) -> Meter:
        """Refuses what the ledger does not allow. Nothing is spent until `finish`."""
        self.kept = kept_groups(self._same_as, places, self.period, self._ledger)
        charge = Charge(
            self._algorithm, unit, epsilon, self.period, windows, subject=subject, period_checked=period_checked
        )
        self._meter = Meter.for_release(charge, recorder_for(self._ledger, places.layer), self._seed)
        return self._meter

    def finish(
        self,
        fingerprints: Fingerprints,
        layers: dict[str, Layer],
        statement: Callable[[Receipt], Statement],
        figures: dict[str, Any],
        private: Private,
    ) -> Release:
        """Debits the ledger, and only then makes the release."""
        receipt = self._meter.record(fingerprints)
        log = [*private.log, *(self.kept.log if self.kept else [])]
        private = replace(private, log=log, warnings=[*self._meter.warnings, *private.warnings])
        return Release(Public(layers, statement(receipt), figures), private)
