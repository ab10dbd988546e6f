"""Linear algebra for one line: estimates that agree with measured sums, and with the rule that all who board alight."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .network import Network

_ROUNDS = 4
_JITTER = 1e-9


@dataclass(frozen=True)
class Line:
    """Its matrices act on the line's *ends*: the boardings of its hops, and then their alightings."""

    hops: slice
    links: slice
    pattern: np.ndarray  # of each hop
    link: np.ndarray

    @classmethod
    def all_of(cls, network: Network) -> Iterator["Line"]:
        pattern, link = network.hops["pattern"].to_numpy(), network.hops["link"].to_numpy()
        for hops, links in zip(network.by_line(network.hops), network.by_line(network.links), strict=True):
            yield cls(hops, links, pattern[hops], link[hops] - links.start)

    @cached_property
    def balance(self) -> np.ndarray:
        """Gives each pattern's boardings less its alightings."""
        member = 1.0 * (self.pattern == np.unique(self.pattern)[:, None])
        return np.hstack([member, -member])

    @cached_property
    def loads(self) -> np.ndarray:
        """Gives each link's load: all who boarded up to it, less all who alighted before it."""
        uses = self.link == np.arange(self.links.stop - self.links.start)[:, None]
        later = np.cumsum(np.pad(uses, ((0, 0), (0, 1)))[:, ::-1], axis=1, dtype=float)[:, ::-1]
        ahead = later[:, :-1] - later[:, np.searchsorted(self.pattern, self.pattern, "right")]
        return np.hstack([ahead, uses - ahead])

    def stretches(self, of_link: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The line's stretches, and the matrix that gives their mean loads from those of its links."""
        stretches = np.unique(of_link[self.links])
        member = of_link[self.links] == stretches[:, None]
        return stretches, member / member.sum(axis=1, keepdims=True)


def conditioned(
    mean: np.ndarray, variance: np.ndarray, terms: np.ndarray, values: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Independent counts and their covariance, after `terms` @ counts was measured as `values`.

    A count that would fall below 0 is held there, and the others move further.
    """
    if not len(values):
        return mean, np.diag(variance)
    held = np.zeros(len(mean), bool)
    for turn in range(_ROUNDS):
        moved, start = terms * (variance * ~held), mean * ~held
        gain = np.linalg.solve(_regular(moved @ terms.T + noise), moved)
        if not turn:
            covariance = np.diag(variance) - moved.T @ gain
        found = start + (values - terms @ start) @ gain
        if not (found < 0).any():
            break
        held |= found < 0
    return np.maximum(found, 0), covariance


def balanced(
    ends: np.ndarray,
    share: np.ndarray,
    labels: np.ndarray,
    covariance: np.ndarray,
    within: np.ndarray,
    balance: np.ndarray,
    asked: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The `ends` [case, end] given that `balance` @ ends is 0, and the variances of `asked` @ ends.

    The sums of the ends under their `labels` have this `covariance`, and an end takes its `share` of a change in its
    sum. `within` are the variances by which ends differ from those shares, with no change in any sum.
    """
    member = labels[:, None] == np.arange(covariance.shape[-1])
    rule, question = (terms * share @ member for terms in (balance, asked))
    own_rule, own_question = balance - rule[:, labels], asked - question[:, labels]
    of_sums, of_ends = rule @ covariance, own_rule * within[:, None]
    doubt = _regular(of_sums @ rule.T + of_ends @ own_rule.T)
    weights = np.linalg.solve(doubt, -(ends @ balance.T)[..., None])
    own = (weights * of_ends).sum(axis=1)
    ends = ends + own + share * ((weights * of_sums).sum(axis=1) - own @ member)[:, labels]
    both = of_sums @ question.T + of_ends @ own_question.T
    before = (question @ covariance * question).sum(axis=-1) + within @ own_question.T**2
    return ends, np.maximum(before - (both * np.linalg.solve(doubt, both)).sum(axis=1), 0)


def _regular(matrices: np.ndarray) -> np.ndarray:
    """Some sums follow from the others, which would leave a covariance with no inverse."""
    size = 1 + np.abs(matrices).max(axis=(-2, -1), keepdims=True)
    return np.asarray(matrices + _JITTER * size * np.eye(matrices.shape[-1]))
