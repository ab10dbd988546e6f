"""Every algorithm through the core and through qgis_process, on sample cities of three sizes."""

from pathlib import Path

from transit_privacy.core import sample_city

from .jobs import jobs, write_city
from .measure import qgis_process, timed

SCALES = (0.1, 1, 10)


def run(folder: Path, only: list[str], size: float) -> None:
    cells: dict[str, list[str]] = {}
    for scale in SCALES:
        (folder / str(scale)).mkdir()
        files, city = write_city(folder / str(scale), scale * size), sample_city(scale * size)
        frames = {name: getattr(city, name).to_frame() for name in ("stops", "streets", "taps", "positions")}
        for name, job in jobs(files).items():
            if not only or name in only:
                in_core = min(timed(lambda job=job, frames=frames: job.in_core(frames))[0] for _ in range(2))
                outside = qgis_process(name, job.parameters | {"OUTPUT": folder / "out.gpkg"})
                cells.setdefault(name, []).append(
                    f"{in_core:.2f} / {outside.seconds:.1f} s, {outside.gigabytes:.2f} GB"
                )
    print(
        f"| core / qgis_process, peak memory | {' | '.join(f'scale {s * size:g}' for s in SCALES)} |\n|---|---|---|---|"
    )
    for name, row in cells.items():
        print(f"| `{name}` | {' | '.join(row)} |")
