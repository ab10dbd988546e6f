"""The statement and the diagnostics of a cloaked feed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..privacy.meter import Receipt
from ..report import phrases
from ..report.guarantee import ledger_facts
from ..report.model import Chart, Diagnostics, Fact, Section, Series, Statement, words
from ..taps.windows import MINUTE, OFFSET_VERSION
from .fidelity import TRANSFER_MINUTES, Profile
from .settings import Settings


def statement(settings: Settings, cells: pd.DataFrame, receipt: Receipt) -> Statement:
    """It never says how much was withheld: beside the released rows, that number could count one rider."""
    people, counted = settings.min_people, settings.counted
    row = "person" if settings.counts_riders else "tap"
    place = f"grid cell of {settings.cell_size:,g} m" if settings.cell_size else "stop"
    lengths = ((cells["end"] - cells["start"]) / MINUTE).value_counts()
    windows = sorted(lengths.index) if len(lengths) else settings.widths
    span = words(windows) if len(windows) < 4 else f"{words(windows[0])} to {words(windows[-1])}"
    knows_ends = settings.knows_first_and_last
    exposed = f"widened to {settings.widen_to:g} minutes or withheld" if settings.widen_to else "withheld"
    return Statement(
        title="Taps with cloaked times",
        summary=f"Each row is one {row} at one {place} in one time window. Ids and exact times are gone, and "
        + (f"at least {people} different {counted} share each row's values. " if people > 1 else "no row is hidden. ")
        + "Cloaking is not differential privacy: it has no ε, and no guarantee against an onlooker who knows more.",
        published=f"Fare taps, each with only its {place}, a time window and the fields that were chosen to be kept.",
        protected=(f"At least {people} {counted} share each row's values" if people > 1 else "No row is hidden")
        + ", and no row names a card. This is no formal guarantee of privacy.",
        trust="The rows are real, but quiet places and times are left out, so an absent row does not mean zero.",
        facts=[
            Fact("method", "Method", "Time windows, with small cells withheld"),
            Fact("epsilon", "Privacy loss ε", None, "none: this is not differential privacy"),
            Fact("min_people", f"Fewest {counted} in a cell", people),
            Fact("place", "Place", place),
            Fact("windows_min", "Windows, minutes", [float(width) for width in windows], span),
            Fact("offset_min", "Offset from local midnight, minutes", settings.offset),
            Fact("offset_version", "Offset version", OFFSET_VERSION),
            Fact("time_zone", "Time zone", settings.clock.zone, settings.clock.zone or "as written in the records"),
            Fact("jitter_min", "Jitter before the window, ± minutes", settings.jitter),
            Fact("exposed_services", "First and last services", exposed if knows_ends else "not known"),
            Fact("kept_fields", "Kept fields, each part of the cell", settings.kept),
            Fact("period", "Period", settings.period),
            Fact("rows", "Rows", int(cells["people"].sum())),
            *ledger_facts(receipt),
        ],
        not_protected=[
            "Linkage with a timetable. A window that holds one departure shows which vehicle its riders took."
            + ("" if knows_ends else " No timetable was used, so first and last services were not withheld."),
            "Counts. They are exact, so someone who knows of all but one of a cell's riders learns of the last. "
            f"A cell that is missing may have had up to {people - 1} {counted}; it is not a zero.",
            "Groups. People who travel together fill a cell by themselves, and a person with several cards "
            "counts as several people."
            + ("" if settings.counts_riders else " The records do not identify people, so one person can fill a cell."),
            "Other releases. Another cloaking of these taps or of some of them, or their exact totals, can be "
            "subtracted from these rows to narrow the windows or recover withheld cells.",
            "The choice of settings. They may have been picked by how many of the true taps they keep.",
            phrases.GROUP_PATTERNS,
        ],
        assumed_public=["The stops and their positions, the timetable, the period and the parameters above."],
        seeded=receipt.seeded,
    )


@dataclass(frozen=True)
class Checks:
    """Private. `profiles` is empty where nothing was released."""

    records: int
    released: int  # taps, before each person's taps in one cell became one row
    matches: np.ndarray | None  # the shares of rows whose window has 0, 1, and more departures
    profiles: dict[str, Profile]
    transfers: int
    transfers_lost: int

    @property
    def moved_peak(self) -> Profile | None:
        return next((profile for profile in self.profiles.values() if not profile.peak_preserved), None)

    def log(self) -> list[str]:
        lines = [f"The feed has {self.released:,} of the {self.records:,} records."]
        if self.profiles:
            lines.append((self.moved_peak or self.profiles[""]).peak_in_words())
            true, released = (shares.max() for shares in (self.profiles[""].true, self.profiles[""].released))
            lines.append(f"The busiest hour holds {released:.0%} of the feed's rows, and {true:.0%} of the taps.")
        if self.matches is not None:
            lines.append(f"{self.matches[1]:.0%} of the rows have only one departure in their place and window.")
        if self.transfers_lost:
            lines.append(
                f"For {self.transfers_lost:,} of {self.transfers:,} transfers, the feed does not show which tap came "
                "first. Do not use it to study transfers."
            )
        return lines

    def facts(self) -> list[Fact]:
        share = self.released / max(1, self.records)
        one = None if self.matches is None else float(self.matches[1])
        facts = [
            Fact("share_released", "Records released", share, f"{self.released:,} of {self.records:,} ({share:.1%})"),
            Fact(
                "one_departure_share",
                "Released records that match exactly one departure",
                one,
                "not known: it needs GTFS" if one is None else f"{one:.1%}",
            ),
            Fact(
                "transfers_unordered",
                f"Transfers (taps within {TRANSFER_MINUTES} minutes) that lose their order",
                self.transfers_lost,
                f"{self.transfers_lost:,} of {self.transfers:,} released",
            ),
        ]
        for prefix, profile in self.profiles.items():
            bins, kept = _bins(profile), profile.peak_preserved
            facts += [
                Fact(f"{prefix}peak_preserved", f"Peak hour, {bins}", int(kept), profile.peak_in_words()),
                Fact(f"{prefix}correlation", f"Profile correlation, {bins}", profile.correlation),
                Fact(f"{prefix}amplitude_ratio", f"Peak amplitude ratio, {bins}", profile.amplitude),
            ]
        return facts


def warnings(settings: Settings, checks: Checks, loss: float) -> list[str]:
    found = []
    if loss > 0.5:
        found.append(
            f"{loss:.0%} of the taps are withheld. Before you publish, run again with MAX_LOSS at 0 and "
            "EARLIER_UNPUBLISHED on, to see which settings keep more."
        )
    if checks.matches is not None and (pinned := 1 - checks.matches[2]) > 0.1:
        found.append(
            f"{pinned:.0%} of the released records have one departure or none in their window, which points to "
            "their vehicle. Before you publish, "
            + (
                "make the windows again with a longer cycle, or delete the weak routes from BAND."
                if settings.band
                else "run Cloaking window band, and give its result as BAND."
            )
        )
    if settings.min_people == 1:
        found.append("With MIN_PEOPLE at 1, people who are alone in a cell are published.")
    return found


def diagnostics(checks: Checks, survival: pd.DataFrame | None, log: list[str]) -> Diagnostics:
    sections = []
    if checks.matches is not None:
        bars = Series("released records", ["none", "exactly one", "two or more"], 100 * checks.matches, "bars")
        sections.append(Section("Departures that a record could belong to", chart=Chart("Departures", "%", [bars])))
    for profile in checks.profiles.values():
        hours = np.arange(len(profile.true) + 1) * profile.step / 3600
        lines = [
            Series(label, hours, 100 * np.append(shares, shares[-1]), "steps")
            for label, shares in (("all taps", profile.true), ("released", profile.released))
        ]
        note = "Hourly bins cannot see a window that divides the hour. These can." * (profile.step < 3600)
        chart = Chart("Hour of the day", "% of records", lines)
        sections.append(Section(f"The day's profile, {_bins(profile)}", note, chart=chart))
    if survival is not None:
        survival = survival.rename(index=lambda size: f"{size:,} m cells" if size else "stops")
        lines = [Series(str(place), survival.columns, 100 * shares) for place, shares in survival.iterrows()]
        table = (100 * survival).round().rename(columns="{} min".format).rename_axis("% surviving").reset_index()
        note = (
            "With one window for all records, and before any service is withheld. The settings that you pick from "
            "this table are published, and tell a reader roughly how crowded the stops are."
        )
        chart = Chart("Window, minutes", "% of records", lines)
        sections.append(Section("Records that survive, by window and cell size", note, chart=chart, table=table))
    return Diagnostics(
        title="Diagnostics: cloaked feed",
        summary="The cloaked feed beside the true taps. Publish one cloaking of these taps only.",
        facts=checks.facts(),
        sections=[*sections, Section("Input", items=log or ["Every record was released."])],
    )


def _bins(profile: Profile) -> str:
    return {3600: "by the hour", 10: "in 10-second bins"}.get(profile.step, f"in {profile.step // 60}-minute bins")
