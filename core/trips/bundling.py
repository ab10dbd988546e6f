"""The *sample weight* of the model: how many trips stay together in a row, so that the rows are within their limit.

Between thousands of places, nearly every trip has an origin, a destination and a slot of its own. A weight of 1 keeps
them apart. A larger one keeps every total, and adds chance to the sums that cut across them.
"""

from collections.abc import Iterator

import numpy as np

from .. import limits
from ..estimate.districts import is_alone
from ..estimate.rounding import evenly_spread, round_along
from ..estimate.updating import TINY, summed

_MOST_PIECES = 8  # a flow between nodes of several places is spread over up to this many pairs of places
_SAMPLE_CELLS = 4_000_000  # flows × slots
_GROWTH = 1.2
_DOUBT = 1.1  # the forecast is a little high, and a weight of 1 is worth a try that may fail


def pieces_of(trips: np.ndarray, cells: np.ndarray, node: np.ndarray, weight: int) -> np.ndarray:
    """Over how many pairs of places the `trips` of these `cells` of a table [node, node] are spread."""
    single = np.bincount(node, is_alone(node)) > 0
    origins, destinations = np.divmod(cells, len(single))
    return np.where(single[origins] & single[destinations], 1, np.clip(trips // weight, 1, _MOST_PIECES))


def sample_weights(flows: np.ndarray, node: np.ndarray, boardings: np.ndarray) -> Iterator[int]:
    """Those that are expected to fit, from the finest. The last one keeps each of the `flows` [node, node] together.

    `boardings` is whole numbers [row, slot].
    """
    if boardings.sum() <= limits.MODEL_ROWS.most:
        yield 1
        return
    slots, cells = boardings.shape[1], np.arange(flows.size, dtype=np.int64)
    if flows.size * slots > _SAMPLE_CELLS:
        cells = (evenly_spread(np.arange(_SAMPLE_CELLS // slots + 1)) * flows.size).astype(np.int64)
    for_each, trips = flows.size / len(cells), round_along(flows.ravel()[cells])
    cells, trips = cells[trips > 0], trips[trips > 0]
    by_node = summed(boardings, node, np.arange(slots)) + TINY
    shares = (by_node / by_node.sum(axis=1, keepdims=True))[cells // len(flows)]
    busy = boardings.sum(axis=1) + TINY
    places = np.bincount(node, busy) ** 2 / np.bincount(node, busy**2)  # as if those of a node were equally busy
    choices = np.maximum(places[cells // len(flows)] * places[cells % len(flows)], 1)

    def rows(weight: int) -> float:
        pairs = choices * (1 - (1 - 1 / choices) ** pieces_of(trips, cells, node, weight))  # some pieces coincide
        bundles = np.maximum(trips / pairs / weight, 1)
        found = for_each * float(pairs @ np.minimum(bundles[:, None] * shares, 1).sum(axis=1))
        # To meet the boardings exactly, a bundle is cut in two at each place and slot.
        return found / _DOUBT if weight == 1 else found + np.count_nonzero(boardings)

    weight = 1
    while weight < flows.max():
        if rows(weight) <= limits.MODEL_ROWS.most:
            yield weight
        weight = max(weight + 1, int(weight * _GROWTH))
    yield weight
