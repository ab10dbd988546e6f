"""Manage privacy ledger: list spending, set a ceiling or a policy, mark a run as never published."""

from collections.abc import Sequence
from fractions import Fraction

import pandas as pd

from ...checks import Number, positive, whole
from ...errors import InputError
from ...period import Period
from ...report.model import Chart, Diagnostics, Fact, Section, Series, words
from ...result import Layer, Private, Result
from .charge import Charge
from .ledger import PER, UNPUBLISHED_PLEDGE, Ledger, ceiling_of, published
from .store import Entry, Store, transaction
from .totals import period_total, window_total

_COLUMNS = "entry recorded kind population algorithm unit scope epsilon period policy status".split()  # noqa: SIM905


def manage_ledger(
    ledger: Ledger,
    *,
    ceiling: Number | None = None,
    remove_ceiling: bool = False,
    never_published: Sequence[int] = (),
) -> Result:
    """Makes the changes asked for, for the ledger's population and with its policy, and lists every entry."""
    if ceiling is not None and remove_ceiling:
        raise InputError("Either set CEILING or remove the ceiling, not both.")
    with transaction(ledger.path) as store:
        if ceiling is not None or remove_ceiling or ledger.policy:
            now = ceiling_of(store, ledger.population)
            epsilon = now.get("epsilon") if ceiling is None else str(positive("CEILING", ceiling))
            body = {
                "epsilon": None if remove_ceiling else epsilon,
                "policy": ledger.policy or now.get("policy"),
            }
            store.append("ceiling", ledger.population, body)
        for run in never_published:
            _withdraw(store, whole("A run's number", run))
        releases = store.entries("release")
        counted = published(store, releases)
        entries = sorted([*releases, *store.entries("ceiling"), *store.entries("unpublished")], key=lambda e: e.id)
        limit = ceiling_of(store, ledger.population).get("epsilon")

    counted_ids = {entry.id for entry in counted}
    rows = pd.DataFrame([_row(entry, entry.id in counted_ids) for entry in entries], columns=_COLUMNS)
    rows = rows.astype({"entry": "int64", "epsilon": float})
    own = [entry for entry in counted if entry.population == ledger.population]
    figures = {f"total_per_{scope}": float(_total(own, scope)) for scope in PER}
    figures["current_ceiling"] = float(Fraction(limit)) if limit else None  # type: ignore[assignment]
    log = [f"“{ledger.population}”: ε = {words(figures[f'total_per_{s}'])} {per}." for s, per in PER.items()]
    private = Private(lambda: _report(ledger, rows, counted, figures["current_ceiling"]), log)
    return Result({"output": Layer(rows)}, None, figures, private)


def _withdraw(store: Store, run: int) -> None:
    entries = [entry for entry in store.entries("release") if entry.id == run]
    if not entries:
        raise InputError(f"The ledger has no release with the number {run}. List it first to find the number.")
    for entry in published(store, entries):
        store.append("unpublished", entry.population, {"run": run, "reason": UNPUBLISHED_PLEDGE})


def _row(entry: Entry, counted: bool) -> dict[str, object]:
    body = entry.body
    row = {**body, "entry": entry.id, "kind": entry.kind, "population": entry.population}
    row["epsilon"] = float(Fraction(body["epsilon"])) if body.get("epsilon") else None
    if entry.kind == "release":
        row["period"] = str(Period(*body["period"]))
        row["status"] = "never published" if not counted else "counted" if body["epsilon"] else "no ε"
    elif entry.kind == "unpublished":
        row["status"] = f"run {body['run']} was never published"
    return row


def _total(entries: Sequence[Entry], scope: str) -> Fraction:
    charges = [Charge.from_json(entry.body) for entry in entries if entry.body["scope"] == scope]
    if scope != "window":
        return period_total(charges, Period())
    feeds: dict[tuple[int, int], list[Charge]] = {}
    for charge in charges:
        assert charge.windows
        feeds.setdefault((charge.windows.step, charge.windows.ticks), []).append(charge)
    spans = [
        Period(int(min(c.period.first for c in runs)), int(max(c.period.last for c in runs))) for runs in feeds.values()
    ]
    return max(
        (window_total(charges, span, runs[-1]) for span, runs in zip(spans, feeds.values(), strict=True)),
        default=Fraction(0),
    )


def _report(ledger: Ledger, rows: pd.DataFrame, counted: list[Entry], ceiling: float | None) -> Diagnostics:
    groups: dict[tuple[str, str], list[Entry]] = {}
    for entry in counted:
        if entry.body["scope"] in PER:
            groups.setdefault((entry.population, entry.body["scope"]), []).append(entry)
    totals = pd.DataFrame(
        [(name, PER[scope], len(runs), _total(runs, scope)) for (name, scope), runs in groups.items()],
        columns=["Population", "Total", "Releases", "Highest ε on any moment"],
    )
    series = []
    for (name, scope), runs in groups.items():
        if name == ledger.population:
            steps = sorted({*range(0, len(runs), len(runs) // 30 + 1), len(runs) - 1})
            x, y = [runs[i].id for i in steps], [_total(runs[: i + 1], scope) for i in steps]
            series.append(Series(PER[scope], [0, *x, len(rows) + 1], [0, *y, y[-1]], "steps"))
    chart = Chart("Ledger entry", "Total ε", series, {"ceiling": ceiling} if ceiling else {})
    return Diagnostics(
        title="Privacy ledger",
        summary="Releases add up where their periods overlap. Totals per boarding, per person and per window "
        "measure different things, and are kept apart.",
        facts=[
            Fact("ledger", "File", str(ledger.path)),
            Fact("ceiling", f"Ceiling for “{ledger.population}”", ceiling, None if ceiling else "none"),
        ],
        sections=[
            Section("Totals", table=totals),
            *([Section(f"Spending on “{ledger.population}”", chart=chart)] if series else []),
            Section("Entries, newest first", table=rows.drop(columns=["scope", "unit"]).iloc[::-1]),
        ],
    )
