"""Manage privacy ledger: list spending, set a ceiling or a policy, mark a run as never published."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import pandas as pd

from ..checks import Number, one_of, positive, whole
from ..errors import InputError
from ..privacy.ledger import Ledger
from ..privacy.ledger.account import CEILING_UNITS, Account, Ceiling
from ..privacy.ledger.cache.rollups import Rollup, earliest
from ..privacy.ledger.store import Entry
from ..progress import SILENT, Progress
from ..result import Analysis, Layer, Private
from . import report
from .year import YearPlan

_COLUMNS = "entry recorded kind population algorithm unit scope epsilon period policy status".split()  # noqa: SIM905
_MOST_BATCHES_LISTED = 1000  # of one live feed


def manage_ledger(
    ledger: Ledger,
    *,
    ceiling: Number | None = None,
    ceiling_unit: str = "own",
    remove_ceiling: bool = False,
    never_published: Sequence[int | str] = (),
    year_releases: Number | None = None,
    year_ceiling: Number | None = None,
    check_all: bool = False,
    progress: Progress = SILENT,
) -> Analysis:
    """Makes the changes asked for, for the ledger's population and with its policy, and lists the entries.

    A new `ceiling` limits the loss of `ceiling_unit`: "boarding", "path" (any 30 minutes), "rider-day",
    "rider-week", "person", or "own" for the unit that each release protects. A total is infinite where the loss has
    no bound.

    `year_releases` plans a year in which a regular rider loses at most `year_ceiling`, else the ceiling in force.
    `check_all` checks the whole file, and adds up every entry anew. Its time grows with the ledger.
    """
    if ceiling is not None and remove_ceiling:
        raise InputError("Either set CEILING or remove the ceiling, not both.")
    if one_of("CEILING_UNIT", ceiling_unit, CEILING_UNITS) != "own" and ceiling is None:
        raise InputError("CEILING_UNIT is the unit of a new ceiling. Set CEILING too.")
    ledger.summarise(progress.part(0, 0.9), afresh=check_all)
    with ledger.account(progress.part(0.9, 0.9)) as account:
        account.store.check()
        limit = account.ceiling()
        policy = ledger.policy or limit.policy
        if ceiling is not None:
            limit = Ceiling(positive("CEILING", ceiling), ceiling_unit, policy)
        else:
            limit = Ceiling(policy=policy) if remove_ceiling else Ceiling(limit.epsilon, limit.unit, policy)
        if ceiling is not None or remove_ceiling or ledger.policy:
            account.set_ceiling(limit)
        year = YearPlan.checked(year_releases, limit.epsilon if year_ceiling is None else year_ceiling)
        account.withdraw([_release(run, account) for run in never_published])
        populations = {ledger.population: {}, **account.summary.releases()}
        limited = account.with_ceilings()
        totals = {name: report.highest_totals(own.values(), account.total) for name, own in populations.items()}
        charted = earliest(populations[ledger.population], report.CHARTED_RELEASES + 1)
        rows = pd.DataFrame(_rows(account), columns=_COLUMNS).sort_values("entry", ignore_index=True)

    rows = rows.astype({"entry": "int64", "epsilon": float})
    own = totals[ledger.population]
    figures = {f"total_per_{scope}".replace("-", "_"): float(loss) for scope, loss in own.items()} | {
        "current_ceiling": float(limit.epsilon) if limit.epsilon else None,
        "epsilon_per_release": float(year.each) if year else None,
        "year_loss": float(year.rider_loss) if year else None,
    }
    log = [f"“{ledger.population}”: {report.total_text(scope, loss)}." for scope, loss in own.items()]
    unlimited = [name for name, releases in populations.items() if releases and name not in limited] if limited else []
    private = Private(
        lambda: report.report(ledger, rows, charted, totals, limit, year),
        log + ([year.summary] if year else []),
        [
            f"“{name}” has releases but no ceiling, unlike “{limited[0]}”. Check the spelling of both."
            for name in unlimited
        ],
    )
    return Analysis({"output": Layer(rows)}, figures, private)


def _release(run: int | str, account: Account) -> Entry:
    number = whole("A run's number", run)
    if not 0 < number <= account.store.count or (entry := account.store.entry(number)).kind != "release":
        raise InputError(f"The ledger has no release with the number {run}. List it first to find the number.")
    return entry


def _rows(account: Account) -> list[dict[str, object]]:
    """The batches of a long live feed share one row, which has the number of the last."""
    summary = account.summary
    feeds: dict[object, dict[int, Rollup]] = {}
    for like, rollup in summary.rollups():
        key = (like.population, like.body["windows"]["feed"], *map(like.body.get, ("unit", "epsilon", "policy")))
        feeds.setdefault(key, {})[rollup.tally.first] = rollup
    rows = [_row(entry, account) for entry in summary.others()]
    for rollups in feeds.values():
        count = sum(rollup.tally.batches for rollup in rollups.values())
        if count <= _MOST_BATCHES_LISTED:
            rows += [_row(account.store.entry(number), account) for number in earliest(rollups, count)]
            continue
        first, last = (
            account.store.entry(min(rollups)),
            account.store.entry(max(rollup.tally.last for rollup in rollups.values())),
        )
        period = str(replace(account.charge(last).period, start_text=account.charge(first).period.start_text))
        status = f"counted: {count:,} batches since entry {first.id}"
        rows.append(_row(last, account) | {"period": period, "status": status})
    return rows


def _row(entry: Entry, account: Account) -> dict[str, object]:
    body = entry.body
    row = {**body, "entry": entry.id, "kind": entry.kind, "population": entry.population}
    if entry.kind == "release":
        charge = account.charge(entry)
        row |= {"epsilon": charge.epsilon, "period": str(charge.period), "scope": report.scope_of(charge.unit)}
        row["status"] = "never published" if entry.id in account.withdrawn else "counted" if charge.epsilon else "no ε"
    elif entry.kind == "ceiling":
        row["epsilon"] = body["epsilon"] and Fraction(body["epsilon"])
        row["unit"] = report.ceiling_unit_text(body.get("unit", "own"))
    else:
        row["status"] = f"run {body['run']} was never published"
    return row
