"""Measures the stream's accuracy.

    python -m benchmarks.accuracy yardstick|others|dense|faint|held-out [SHARED]

SHARED is the folder that holds `yardstick/` and `data/`. Noise is fresh in every run, as it is for a user.
"""

import argparse
import csv
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from transit_privacy.core.stream.mechanism.feed import ALLOCATORS
from transit_privacy.core.stream.mechanism.replay import replay_counts

from . import streams

COLUMNS = ("cell", "cell_hour", "zone")
SETTINGS = ((1, 1.0), (30, 1.0), (15, 5.0), (20, 0.3), (None, 2.0))  # w and ε; None is the whole stream


def errors(released: np.ndarray, counts: np.ndarray, centres: np.ndarray | None) -> np.ndarray:
    """Root mean squares of the error: per cell, per cell over 60 ticks, and per 4 km square."""
    error = released - counts
    hours = error[: len(error) // 60 * 60].reshape(-1, 60, error.shape[1]).mean(1)
    squares = np.zeros((error.shape[1], 2)) if centres is None else centres // 4000
    zone_of = np.unique(squares, axis=0, return_inverse=True)[1].ravel()
    zones = np.array([np.bincount(zone_of, row) for row in error])
    return np.sqrt([np.mean(part**2) for part in (error, hours, zones)])


def measure(counts, centres, window, epsilon, best, runs, shift=0.0) -> dict[str, np.ndarray]:
    """The default allocator's figures, each a root mean square or a mean over `runs`."""
    plain, floored, held = [], [], np.zeros(4)
    for _ in range(runs):
        moved = None if centres is None else centres + shift
        replay = replay_counts(counts, epsilon=epsilon, window=window, centres=moved)
        plain.append(errors(replay.released, counts, centres))
        floored.append(errors(replay.released * replay.shown, counts, centres))
        holds = np.abs(replay.released - counts) <= replay.margins
        held += holds.mean(), holds[replay.shown].sum(), replay.shown.sum(), counts[replay.shown].sum()
    error, after = (np.sqrt(np.mean(np.square(values), 0)) for values in (plain, floored))
    zeros = errors(np.zeros(counts.shape), counts, centres)
    return {
        "gain": best / error,
        "gain after floor": best / after,
        "lowest gain of a run": np.min(best / plain, keepdims=True)[0],
        "runs over 1.1 × zeros": (plain > 1.1 * zeros).any(1).sum(keepdims=True),
        "of zeros": error / zeros,
        "of zeros after floor": after / zeros,
        "margins hold: all, shown": np.array([held[0] / runs, held[1] / held[2] if held[2] else np.nan]),
        "shown: cells, people": held[2:] / runs / [counts.size, counts.sum()],
    }


def yardstick(shared: Path, runs: int, shift: float) -> Iterator[tuple[str, dict]]:
    best: dict = {}
    with (shared / "yardstick/published_errors.csv").open() as file:
        for row in csv.DictReader(file):
            key = row["stream"], int(row["w"]), float(row["epsilon"])
            if row["mechanism"] != "zero":
                best[key] = np.minimum(best.get(key, np.inf), [float(row[column]) for column in COLUMNS])
    for (name, window, epsilon), published in best.items():
        with np.load(shared / f"yardstick/{name}.npz") as stream:
            figures = measure(stream["counts"], stream["centres"], window, epsilon, published, runs, shift)
        yield f"{name} w={window} ε={epsilon:g}", figures


def compare(source, settings, rivals, shared: Path, runs: int, shift: float) -> Iterator[tuple[str, dict]]:
    """Against the best of the `rivals`: this project's textbook allocators with plain values, clamped or not."""
    for name, counts, centres in source(shared / "data"):
        for window, epsilon in settings:
            window, best = window or len(counts), np.inf
            for allocator in rivals:
                noisy = replay_counts(counts, epsilon=epsilon, window=window, allocator=allocator, estimate=False)
                for released in (noisy.released, noisy.released.clip(0)):
                    best = np.minimum(best, errors(released, counts, centres))
            yield f"{name} w={window} ε={epsilon:g}", measure(counts, centres, window, epsilon, best, runs, shift)


def report(rows: Iterator[tuple[str, dict]]) -> None:
    kept = []
    for label, figures in rows:
        if not kept:
            print("| stream |", " | ".join(figures), "|")
        print(f"| {label} |", " | ".join(" ".join(f"{x:.3g}" for x in v) for v in figures.values()), "|", flush=True)
        if not label.startswith("athens"):  # too sparse to measure: any silence wins there
            kept.append(figures)
    for name in ("gain", "gain after floor", "of zeros", "of zeros after floor"):
        values = np.array([figures[name] for figures in kept])
        mean = np.exp(np.log(values).mean())
        print(f"{name}: geometric mean {mean:.2f}, from {values.min():.2f} to {values.max():.2f}")
    gains = np.array([figures["gain"] for figures in kept])
    print(f"gains under 0.95: {(gains < 0.95).sum()} of {gains.size}")
    print(f"lowest gain of a run: {min(figures['lowest gain of a run'][0] for figures in kept):.2f}")
    print(f"runs over 1.1 × zeros: {sum(figures['runs over 1.1 × zeros'][0] for figures in kept)}")


PARTS = {
    "yardstick": yardstick,
    "others": partial(compare, lambda data: (*streams.real(data), *streams.synthetic()), SETTINGS, ALLOCATORS[1:]),
    "dense": partial(compare, streams.dense, list(product((5, 20, 30, 120), (0.3, 0.5, 2, 5))), ["sample"]),
    "faint": partial(compare, streams.faint, ((30, 0.1), (120, 0.1), (None, 1)), ["sample"]),
    "held-out": partial(compare, streams.held_out, ((8, 0.7), (24, 1.5), (45, 0.4), (90, 3)), ALLOCATORS[1:]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("shared", nargs="?", type=Path, default=Path(__file__).resolve().parents[2] / "shared")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--shift", type=float, default=0, help="metres to move the feed's squares off the scored ones")
    options = parser.parse_args()
    report(PARTS[options.part](options.shared, options.runs, options.shift))
