"""Generates inputs, runs each job beside its peer, checks that they agree, and prints Markdown tables."""

import argparse
import os
import tempfile
from importlib import import_module
from pathlib import Path

from . import scale, sizes, sources

PEERS = ("noise", "snapping", "nearest", "rider_counts", "graphical_model", "headways", "writers", "startup")


def peers(folder: Path, only: list[str], size: float) -> None:
    print("| job | peer | ours, CPU s | theirs, CPU s | ratio | agreement |\n|---|---|---|---|---|---|")
    for name in (name for name in PEERS if not only or name in only):
        (folder / name).mkdir()
        found = import_module(f".peers.{name}", __package__).compare(folder / name, size)
        for row in found if isinstance(found, list) else [found]:
            times = f"{row.ours:.3g} | {row.theirs:.3g} | {row.theirs / row.ours:,.2f}×"
            print(f"| {row.job} | {row.peer} | {times} | {row.agreement} |", flush=True)


def main() -> None:
    parts = {"peers": peers, "sizes": sizes.run, "scale": scale.run, "sources": sources.run}
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--only", nargs="+", default=[], metavar="JOB", help="such as noise, traffic or privatizetrips")
    parser.add_argument("--size", type=float, default=1, help="multiplies the size of every input")
    arguments = parser.parse_args()
    for part in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["TRANSIT_PRIVACY_LEDGER"] = str(Path(folder) / "ledger.sqlite")
            print(f"\n## {part}\n")
            parts[part](Path(folder), arguments.only, arguments.size)


main()
