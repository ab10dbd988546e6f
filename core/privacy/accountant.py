"""The sliding window that makes a stream w-event private (Kellaris et al., PVLDB 7(12), 2014)."""

from collections import deque
from collections.abc import Iterable
from fractions import Fraction

from ..checks import Number, positive, whole
from ..errors import InputError, SaturatedError


class Accountant:
    """Keeps the debits of any `window` consecutive ticks within `epsilon`, in exact arithmetic.

    Event level is a window of 1, and user level a window of the whole horizon. `debits` are the
    (tick, amount) pairs already spent, in order: those of an earlier run have negative ticks.
    """

    def __init__(
        self, epsilon: Number, window: int, debits: Iterable[tuple[int, Fraction]] = (), tick: int = -1
    ) -> None:
        self.epsilon = positive("ε", epsilon)
        self.window = whole("The window", window)
        self.debits = deque(debits)
        self.tick = tick
        self.window_spent = sum((amount for _, amount in self.debits), Fraction(0))

    @property
    def remaining(self) -> Fraction:
        return max(Fraction(0), self.epsilon - self.window_spent)

    @property
    def spent(self) -> Fraction:
        """The debit of the current tick."""
        return self.debits[-1][1] if self.debits and self.debits[-1][0] == self.tick else Fraction(0)

    def advance(self, tick: int) -> None:
        """Moves to `tick`. Ticks passed over are gaps: they spend nothing and still slide the window."""
        if tick <= self.tick:
            raise InputError(f"Tick {tick} cannot follow tick {self.tick}: a stream never goes backwards.")
        self.tick = tick
        while self.debits and self.debits[0][0] <= tick - self.window:
            self.window_spent -= self.debits.popleft()[1]

    def debit(self, request: Fraction) -> Fraction:
        """Spends `request` at this tick, or as much of it as is left, and returns what was spent."""
        if request <= 0:
            raise ValueError(f"A debit must be above 0, not {request}.")
        granted = min(request, self.remaining)
        if not granted:
            raise SaturatedError(f"The window that ends at tick {self.tick} has spent all of its ε.")
        self.record(granted)
        return granted

    def record(self, amount: Fraction) -> None:
        """Charges this tick for what is already spent, as by a crashed run: in full, whatever the window has left."""
        if amount < 0:
            raise ValueError(f"A debit cannot be negative, as {amount} is.")
        if amount:
            earlier = self.debits.pop()[1] if self.spent else 0
            self.debits.append((self.tick, earlier + amount))
            self.window_spent += amount
