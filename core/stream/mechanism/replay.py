"""A whole table of counts through a feed."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ...checks import Number
from .feed import Feed
from .inputs import checked_table

_BATCH = 16  # ticks: keeps their estimates from doubling the memory


@dataclass(frozen=True)
class Replay:
    """What a live feed would have published.

    `released[tick, cell]` are the estimates before any suppression, `margins` their 95% margins, and `shown` marks
    those that pass the floor. `debits[tick]` are exact, and `actions[tick]` are those of `Tick`.
    """

    released: np.ndarray
    margins: np.ndarray
    shown: np.ndarray
    debits: tuple[Fraction, ...]
    actions: tuple[str, ...]
    publishable: bool

    @property
    def spent(self) -> np.ndarray:
        """The debit of each tick, as a float."""
        return np.array(self.debits, float)


def replay_counts(
    counts: np.ndarray,
    *,
    epsilon: Number,
    window: int,
    sensitivity: int = 1,
    centres: np.ndarray | None = None,
    sizes: np.ndarray | None = None,
    allocator: str = "auto",
    estimate: bool = True,
    seed: int | None = None,
) -> Replay:
    """Releases `counts[tick, cell]` with the parameters of `Feed`. A tick's release ignores all later ticks.

    The result holds every tick. For a stream too long for that, use `Feed` itself.
    """
    table = checked_table(counts)
    feed = Feed(
        table.shape[1],
        epsilon=epsilon,
        window=window,
        sensitivity=sensitivity,
        centres=centres,
        sizes=sizes,
        allocator=allocator,
        estimate=estimate,
        seed=seed,
    )
    released, margins = np.empty(table.shape), np.empty(table.shape, np.float32)
    shown = np.empty(table.shape, bool)
    debits, actions = [], []
    for start in range(0, len(table), _BATCH):
        for tick in feed.run(table[start : start + _BATCH]):
            released[tick.index], margins[tick.index] = tick.cells.values, tick.cells.margins
            shown[tick.index] = tick.cells.shown
            debits.append(tick.spent)
            actions.append(tick.action)
    return Replay(released, margins, shown, tuple(debits), tuple(actions), feed.publishable)
