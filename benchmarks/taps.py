"""Generated fare taps, at any size.

    python -m benchmarks.taps FOLDER --rows 100000000 --cards 5000000

writes FOLDER/taps.csv in chunks, and its stop list FOLDER/stops.csv.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

STOPS = 5000
_CHUNK_ROWS = 1_000_000
_START = np.datetime64("2026-03-02T00:00:00")


def stop_list(count: int = STOPS) -> pd.DataFrame:
    longitude, latitude = np.random.default_rng(0).normal((-3.7, 40.4), 0.05, (count, 2)).round(6).T
    return pd.DataFrame({"stop_id": [f"{i:05}" for i in range(count)], "stop_lon": longitude, "stop_lat": latitude})


def tap_chunks(rows: int, cards: int, stops: int = STOPS) -> Iterator[pd.DataFrame]:
    """A week of taps. Cards differ in how often they ride, and most trips join a card's own two stops."""
    rng, ids = np.random.default_rng(1), stop_list(stops)["stop_id"].to_numpy(object)
    popular, active = (np.cumsum(rng.lognormal(0, spread, size)) for spread, size in ((1.2, stops), (0.9, cards)))

    def pick(weights: np.ndarray, size: int) -> np.ndarray:
        return np.searchsorted(weights, rng.random(size) * weights[-1])

    usual = pick(popular, 2 * cards).reshape(cards, 2)
    for start in range(0, rows, _CHUNK_ROWS):
        size = min(_CHUNK_ROWS, rows - start)
        card, homeward = pick(active, size), rng.integers(0, 2, size)
        origin, destination = (
            ids[np.where(rng.random(size) < 0.8, usual[card, end], pick(popular, size))]
            for end in (homeward, 1 - homeward)
        )
        hours = 24 * (7 * (start + np.arange(size)) // rows) + rng.normal(8 + 9.5 * homeward, 1.5) % 24
        times = _START + (3600 * hours).astype("m8[s]")
        yield pd.DataFrame(
            {"card_id": 10**9 + card, "tap_on_time": times, "tap_on_stop": origin, "tap_off_stop": destination}
        )


def taps(rows: int, cards: int, stops: int = STOPS) -> pd.DataFrame:
    return pd.concat(tap_chunks(rows, cards, stops), ignore_index=True)


def write_taps(folder: Path, rows: int, cards: int) -> tuple[Path, Path]:
    """The paths of the taps and of their stop list."""
    folder.mkdir(parents=True, exist_ok=True)
    stop_list().to_csv(folder / "stops.csv", index=False)
    with (folder / "taps.csv").open("w") as file:
        file.write("card_id,tap_on_time,tap_on_stop,tap_off_stop\n")
        for chunk in tap_chunks(rows, cards):
            times = np.datetime_as_string(chunk["tap_on_time"].to_numpy("M8[s]"))
            columns = (chunk["card_id"], times, chunk["tap_on_stop"], chunk["tap_off_stop"])
            file.writelines(map("{},{},{},{}\n".format, *(column.tolist() for column in columns)))
    return folder / "taps.csv", folder / "stops.csv"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Writes taps.csv and stops.csv.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--cards", type=int, help="default: one for every 20 rows")
    arguments = parser.parse_args()
    write_taps(arguments.folder, arguments.rows, arguments.cards or max(1, arguments.rows // 20))
