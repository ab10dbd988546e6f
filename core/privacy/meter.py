"""The one path from true values to noisy ones, and from a budget to the ledger.

A job opens a meter with its charge, asks for measurements, and records the release. The meter debits ε before
each draw, and refuses what the budget cannot pay. By sequential composition, all that it has returned is
ε-private together, also where later requests depend on earlier answers. The ledger and the statement both take
their ε from the meter.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from ..checks import Number
from ..errors import SaturatedError
from ..progress import SILENT, Progress
from .accountant import Accountant
from .digest import Fingerprints
from .ledger import NO_LEDGER, Charge, Debit, Published, Recorder, Totals
from .measurement import Measurement
from .noise import Noise

_BLOCK = 1 << 20  # draws between two looks at the cancel button


@dataclass(frozen=True)
class Receipt:
    """Public: what a statement says of the guarantee. `spending` is the ε of each kind of measurement."""

    charge: Charge
    totals: Totals
    spending: dict[str, Fraction]
    seeded: bool


class Meter:
    """Keeps the debits of any `window` consecutive ticks within `epsilon`.

    A release that is not a stream has one tick: see `for_release`. A stream moves on with `accountant.advance`,
    and `earlier` holds the (negative tick, debit) pairs of its earlier runs. A `seed` is for tests.
    """

    def __init__(
        self, epsilon: Number, *, window: int = 1, earlier: Iterable[tuple[int, Fraction]] = (), seed: int | None = None
    ) -> None:
        self.accountant = Accountant(epsilon, window, earlier)
        self.warnings: list[str] = []  # private: the ledger knows a rerun by the true data
        self._noise = Noise(seed)
        self.publishable = self._noise.publishable
        self._release: _OpenRelease | None = None
        self._closed = False

    @classmethod
    def for_release(cls, charge: Charge, recorder: Recorder = NO_LEDGER, seed: int | None = None) -> "Meter":
        """The meter of a release that measures its whole period at once, or that has no ε and measures nothing."""
        meter = cls(charge.epsilon or 1, seed=seed)
        meter.accountant.advance(0)
        meter._open(charge, recorder, None)
        if charge.epsilon is None:
            meter.accountant.record(meter.remaining)
        return meter

    def open_stream(self, charge: Charge, recorder: Recorder) -> None:
        """Begins a release of the next ticks, of which the first starts the charge's period."""
        if charge.epsilon != self.epsilon or (charge.windows and self.accountant.window < charge.ticks_touched):
            raise ValueError("The charge promises more than the accountant enforces.")
        self._open(charge, recorder, self.accountant.tick + 1)

    @property
    def epsilon(self) -> Fraction:
        return self.accountant.epsilon

    @property
    def remaining(self) -> Fraction:
        return self.accountant.remaining

    def set_step(self, step: int, carry_over: int = 0) -> None:
        """Sets the ticks that a release of a whole period is debited by. Its earlier measurements must allow for it."""
        self._opened.charge = self.charge.with_step(step, carry_over)

    @property
    def charge(self) -> Charge:
        return self._opened.charge

    def counts(
        self, name: str, true: np.ndarray, sensitivity: int | Fraction, epsilon: Fraction, progress: Progress = SILENT
    ) -> Measurement:
        """Adds noise to integers that one unit changes by at most `sensitivity` in all. It is `epsilon`-private."""
        return add_noise(true, sensitivity, epsilon, self.pay(name, epsilon), progress)

    def pay(self, name: str, epsilon: Fraction) -> Noise:
        """Debits all of `epsilon`, and returns the source of noise. Only this package may call it."""
        if self._closed:
            raise ValueError("The release has been recorded, so nothing more can be measured.")
        if epsilon > self.remaining:
            raise SaturatedError(f"Measuring {name} would spend more ε than is left.")
        self.accountant.debit(epsilon)
        if self._release:
            self._release.by_name[name] += epsilon
            self._release.by_tick[self.accountant.tick] += epsilon
        return self._noise

    def random_bits(self, size: int) -> np.ndarray:
        """Uniform 64-bit words, for random choices that no guarantee rests on. They cost nothing."""
        return self._noise.bits(size)

    def describe(self, published: Published) -> None:
        """Tells the ledger what a release without ε shows, once that is known."""
        if self.charge.epsilon is not None:
            raise ValueError("Only a release without ε is described by its rows.")
        self._opened.charge = replace(self.charge, published=published)

    def record(self, fingerprints: Fingerprints | None = None) -> Receipt:
        """Debits the ledger, and closes the meter. Call it before any output exists."""
        release = self._opened
        charge = release.final_charge()
        totals, self.warnings = release.recorder.record(charge, fingerprints or Fingerprints())
        self._closed = True
        return Receipt(charge, totals, dict(release.by_name), not self.publishable)

    @property
    def _opened(self) -> "_OpenRelease":
        if self._release is None or self._closed:
            raise ValueError("No release is open.")
        return self._release

    def _open(self, charge: Charge, recorder: Recorder, first_tick: int | None) -> None:
        recorder.check(charge)
        self._release, self._closed = _OpenRelease(charge, recorder, first_tick), False


def add_noise(
    true: np.ndarray, sensitivity: int | Fraction, epsilon: Fraction, noise: Noise, progress: Progress = SILENT
) -> Measurement:
    """The geometric mechanism. The caller has paid `epsilon` for `noise`."""
    if true.dtype.kind not in "iub":
        raise TypeError("Only integers can be measured: integer noise leaves decimals readable.")
    scale, values = sensitivity / epsilon, true.astype(np.int64, order="C")
    flat = values.reshape(-1)
    for start in range(0, flat.size, _BLOCK):
        progress(start / flat.size)
        block = flat[start : start + _BLOCK]
        block += noise.laplace(scale, block.size)
    return Measurement(values, float(scale))


class _OpenRelease:
    """What has been spent since a release was opened. `first_tick` is None unless it is a stream."""

    def __init__(self, charge: Charge, recorder: Recorder, first_tick: int | None) -> None:
        self.recorder, self.charge, self._first_tick = recorder, charge, first_tick
        self.by_name: dict[str, Fraction] = defaultdict(Fraction)
        self.by_tick: dict[int, Fraction] = defaultdict(Fraction)

    def final_charge(self) -> Charge:
        """The charge, with the debit of each tick if it has windows."""
        charge, windows = self.charge, self.charge.windows
        if windows is None:
            if sum(self.by_tick.values()) > (charge.epsilon or 0):
                raise ValueError("More was spent than the charge covers.")
            return charge
        start, end, step = int(charge.period.first), int(charge.period.last), windows.step
        if self._first_tick is None:
            # Every tick was read by every measurement, and the sensitivity allowed for all ticks that a unit touches.
            # A period that is too short to hold the carry-over can still cost all of ε.
            ticks = (
                min(charge.ticks_touched, charge.period.ticks(step) + 1) if windows.carry_over else charge.ticks_touched
            )
            each = Fraction(charge.epsilon or 0) / ticks
            spent = dict.fromkeys(range(start, end, step), each)
        else:
            spent = {start + (tick - self._first_tick) * step: amount for tick, amount in self.by_tick.items()}
        debits = tuple(Debit(first, min(first + step, end), amount) for first, amount in spent.items())
        return replace(charge, windows=replace(windows, debits=debits))
