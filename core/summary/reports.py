"""The statement, the figures and the log of a summary. All of them come from published values."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..estimate.shrinkage import MARGIN_PER_SD
from ..publishing.kinds import kind_of
from ..publishing.listing import result_field
from ..publishing.published import PublishedRelease
from ..publishing.schema import Measure
from ..report.dates import period_in_words, stated_period
from ..report.model import Fact, Section, Statement, words
from ..report.phrases import surest_guess
from ..result import Layer
from ..wording import at_most
from .change import FALL, FALSE_SHARE, RISE, Change, verdicts
from .comparing import Comparison
from .times import Timing
from .zones import Zones


def figures(
    measures: dict[str, Measure],
    zones: Zones,
    layers: dict[str, Layer],
    timing: Timing | None,
    overall: dict[str, Change],
) -> dict[str, Any]:
    """`measures` becomes the prefix of each one's fields, by its name. The other figures are of the first.

    `overall` has the change of the whole system in those that are compared.
    """
    prefixes, first = {name: measure.prefix for name, measure in measures.items()}, next(iter(measures.values()))
    table, totals = layers["output"].table, layers["totals"].table
    sums = totals[first.column].to_numpy(float).reshape(2, -1)
    marks = [table[name] for prefix in prefixes.values() if (name := result_field(prefix, "verdict")) in table]
    return {
        "measures": prefixes,
        "field": first.field,
        "rows_are": zones.noun,
        "per_day": [name for name, measure in measures.items() if measure.days > 1],
        "days": [measure.days for measure in measures.values()],
        "total": round(float(sums[0].sum()), 3),
        "share_outside": round(float(sums[1].sum() / max(sums[0].sum(), 1e-9)), 3),
        "busiest_band": totals["band"].iloc[int(sums[0].argmax())] if timing else None,
        "rises": int((marks[0] == RISE).sum()) if marks else None,
        "falls": int((marks[0] == FALL).sum()) if marks else None,
        "overall_change": {name: _change_in_words(change) for name, change in overall.items()},
        "is_trend": "periods" in layers,
    }


def _change_in_words(change: Change) -> str:
    """Of one total."""
    amounts, margins = change.values.ravel(), MARGIN_PER_SD * np.sqrt(change.variances.ravel())
    verdict, start = str(verdicts(amounts, margins, 0)[0]), change.start.values.item()
    if not start > MARGIN_PER_SD * np.sqrt(change.start.variances.item()) or np.isnan(amounts + margins):
        return verdict
    verdict = {RISE: "a rise", FALL: "a fall"}.get(verdict, verdict)
    return f"{verdict} ({100 * amounts[0] / start:+.1f}% ± {np.ceil(1000 * margins[0] / start) / 10})"


def log(zones: Zones, comparisons: Sequence[Comparison], layers: dict[str, Layer], key: dict[str, Any]) -> list[str]:
    lines = [f"Summed by {zones}. No ε was spent.", *_coverage(zones, key)]
    if comparisons:
        lines += [*_notes(comparisons), _marked(layers, key)]
        if zones.noun != "zone":
            lines.append("Give larger zones in ZONES to see smaller changes.")
    if "od" in layers and not len(layers["od"].table):
        lines.append("No flow is larger than its margin, so the layer of flows is empty. Use fewer and larger ZONES.")
    return lines


def statement(
    release: PublishedRelease,
    comparisons: Sequence[Comparison],
    zones: Zones,
    timing: Timing | None,
    layers: dict[str, Layer],
    key: dict[str, Any],
) -> Statement:
    facts, earlier = release.facts, [each.release.facts for each in comparisons]
    sources, is_series = [facts, *earlier], len(earlier) > 1
    them = f"the {_count(sources)} releases"
    what = f"{words(list(key['measures']))}, summed by {zones}"
    what += f" and by {timing.bands}" if timing else ""
    both = sum(each["epsilon"] for each in sources) if earlier and len({e["unit"] for e in sources}) == 1 else None
    period, title, published = stated_period(facts), "Summary of a release", f"a published release ({what})"
    if is_series:
        period = stated_period({**facts, "period_start": earlier[0]["period_start"]})
        title, published = (
            f"Trend over {len(sources)} releases",
            f"{len(sources)} published releases ({what}), and their trend",
        )
    elif earlier:
        title = "Change between two releases"
        published += (
            f", and their change since an earlier release (period: {period_in_words(stated_period(earlier[0]))})"
        )
    cited = [
        f"{each['dataset_title']} ({each['publisher'] or 'publisher not stated'}, made on {each['date']}, period "
        f"{each['period']}). {each['summary']}"
        for each in sources
    ]
    return Statement(
        title=title,
        publisher=facts["publisher"] or "",
        published=f"The figures of {published}, with no record of any single journey.",
        protected=_protected(facts, earlier, both),
        trust="Each sum is an estimate that includes the places too quiet to show, and about 95 in 100 lie within "
        "their margin of the truth" + ("; only a change that stands out from the noise is marked." if earlier else "."),
        summary="It was computed from published values alone. It draws no noise and spends no ε, so it reveals no "
        f"more than {f'{them} do together' if earlier else 'the release does'}.",
        facts=[
            Fact("method", "Method", "Sums of published values"),
            Fact("epsilon_added", "Privacy loss that this summary adds", 0),
            Fact("unit", "Protected unit of the release", facts["unit"]),
            *([Fact("epsilon", f"Privacy loss ε of {them} together", both, at_most(both))] if both else []),
            Fact("later_epsilon" if both else "epsilon", "Privacy loss ε of the release", facts["epsilon"]),
            *_regular_facts(sources),
            Fact("count_fields", "What is summed", list(key["measures"])),
            *([Fact("days", "Days that each is a mean over", key["days"])] if key["per_day"] else []),
            Fact("period", "Period", period),
            *(_earlier_facts(comparisons, key) if comparisons else []),
            Fact("zones", f"{zones.noun.capitalize()}s", len(zones.layer.table) - zones.has_rest),
            *(_time_facts(timing, facts["time_zone"]) if timing else []),
            Fact("share_outside", f"Share in no {zones.noun}", key["share_outside"], f"{key['share_outside']:.0%}"),
        ],
        sections=[
            Section("The releases and their guarantees" if earlier else "The release and its guarantee", items=cited),
            Section("Reading the sums", items=_reading(release, zones, timing, layers, key)),
            *([Section("Reading the change", items=_reading_change(comparisons, layers, key))] if earlier else []),
        ],
        not_protected=list(dict.fromkeys(line for each in sources for line in each["not_protected"])),
        assumed_public=[
            *dict.fromkeys(line for each in sources for line in each["assumed_public"]),
            *(["The zones of this summary, with their ids and shapes."] if zones.noun == "zone" else []),
        ],
        seeded=not all(each["publishable"] is True for each in sources),
    )


def _count(releases: Sequence[object]) -> str:
    return "two" if len(releases) == 2 else str(len(releases))


def _protected(facts: Mapping[str, Any], earlier: Sequence[Mapping[str, Any]], both: float | None) -> str:
    """`both` is the ε of the releases together, where they protect the same unit."""
    own, sources = str(facts["plain_words"]["protected"]), [facts, *earlier]
    if not earlier:
        return own
    them, periods = ("both", "both periods") if len(sources) == 2 else ("all of them", "these periods")
    if both:
        together = (
            f"so someone who was 50% sure that {facts['unit']} is in {them} can become up to {surest_guess(both)}% sure"
        )
    else:
        other = next(each["unit"] for each in earlier if each["unit"] != facts["unit"])
        together = f"and an earlier one protects {other}, so neither guarantee holds for them together"
    if both and "epsilon_regular" in facts:
        regular = sum(each["epsilon_regular"] for each in sources)
        together += f", and a rider who travels all through {periods} loses ε = {at_most(regular)}"
    return f"These figures come from {_count(sources)} releases, {together}. The latest release alone says: “{own}”"


def _regular_facts(sources: list[Mapping[str, Any]]) -> list[Fact]:
    """Where a release protects a rider's day or week: what someone who travels in all of them loses."""
    losses = [each["epsilon_regular"] for each in sources if "epsilon_regular" in each]
    if not losses:
        return []
    which = (
        f"the {_count(losses)} releases together"
        if len(losses) > 1
        else "the release that protects a rider's day or week"
    )
    return [
        Fact("epsilon_regular", "Privacy loss ε of a regular rider", sum(losses), f"{at_most(sum(losses))} in {which}")
    ]


def _time_facts(timing: Timing, zone: str | None) -> list[Fact]:
    return [
        Fact("time_zone", "Time zone", zone, zone or "as in the records"),
        Fact("time_band", "Time intervals", timing.bands.minutes, str(timing.bands)),
        Fact("by_date", "Intervals by date", timing.bands.dated),
    ]


def _earlier_facts(comparisons: Sequence[Comparison], key: dict[str, Any]) -> list[Fact]:
    """Of a series, each is a list that begins with the earliest release."""
    labels = {"unit": "Protected unit of the earlier release", "epsilon": "Privacy loss ε of the earlier release"}
    labels |= {"period": "Earlier period", "factor": "Factor on the earlier figures"}
    stated = [{**each.release.facts, "factor": next(iter(each.factors.values()))} for each in comparisons]
    return [
        *(
            Fact(f"earlier_{name}", label, [each[name] for each in stated] if len(stated) > 1 else stated[0][name])
            for name, label in labels.items()
        ),
        Fact("rises", "Rows marked as a rise", key["rises"]),
        Fact("falls", "Rows marked as a fall", key["falls"]),
    ]


def _coverage(zones: Zones, key: dict[str, Any]) -> list[str]:
    outside, incomplete = key["share_outside"], key["incomplete"]
    lines = {
        f"About {outside:.0%} of the total lies in no {zones.noun}. The layer of totals has it.": outside >= 0.01,
        "Some zones overlap. Each counts all that lies in it, so they must not be added up.": zones.overlap,
        "The row with no id and no shape holds the traffic on all the other roads.": zones.has_rest,
        f"Many records have no known {words(incomplete)}, and are not in those sums. A sum of them that cannot be "
        "told from zero is blank.": incomplete,
    }
    return [line for line, applies in lines.items() if applies]


def _marked(layers: dict[str, Layer], key: dict[str, Any]) -> str:
    overall = "; ".join(f"{name}, {change}" for name, change in key["overall_change"].items())
    return (
        f"In the whole system: {overall}. Of {len(layers['output'].table):,} rows, {key['rises']:,} are marked as a "
        f"rise and {key['falls']:,} as a fall. On average, at most {FALSE_SHARE:.0%} of such marks are caused by noise."
    )


def _reading(
    release: PublishedRelease, zones: Zones, timing: Timing | None, layers: dict[str, Layer], key: dict[str, Any]
) -> list[str]:
    modelled = "model" in release.layers or kind_of(release.algorithm).layer(release.schema.places).modelled
    lines = {
        "The sums come from the release's model, which has every place, withheld or not.": modelled,
        "Withheld stops share what their area, or else the total, has left over. A margin allows for that where a "
        "boundary cuts an area.": not modelled,
        "A margin allows for errors that neighbouring places share. The margins of several rows cannot simply be "
        "added: summarize again with larger zones.": True,
        "A sum that is smaller than its margin may be zero.": True,
        f"These are means per day: {words(key['per_day'])}.": bool(key["per_day"]),
        f"A {release.places.noun} that a boundary cuts is shared by its length or its area.": zones.noun == "zone"
        and release.places.noun != "stop",
        "An interval of the day sums all the days. The date in start_time and end_time is nominal.": bool(
            timing and not timing.bands.dated
        ),
        "A margin by time allows for a crowd that the release could have missed. A sum that is smaller than such a "
        "crowd is marked as modelled, and has no margin.": bool(timing),
        "The flows are for the whole period. A pair of zones with no row is too uncertain to show, not zero.": "od"
        in layers,
    }
    return [*(line for line, applies in lines.items() if applies), *release.schema.left_out, *_coverage(zones, key)]


def _reading_change(comparisons: Sequence[Comparison], layers: dict[str, Layer], key: dict[str, Any]) -> list[str]:
    trend = "The trend is the change from the first period to the last, along a straight line that is fitted to all."
    return [
        *([trend] if key["is_trend"] else []),
        _marked(layers, key),
        "Among many rows, some pass their margin by chance. So a row is marked only if it passes by more than that.",
        "“No clear change” does not mean no change. The change may be as large as its margin allows.",
        "A marked change is larger than the privacy noise. Seasons, weather and holidays can still be its cause.",
        *_notes(comparisons),
        *dict.fromkeys(line for each in comparisons for line in each.warnings),
    ]


def _notes(comparisons: Sequence[Comparison]) -> list[str]:
    """In a series, each names the period that it is about."""
    if len(comparisons) == 1:
        return comparisons[0].notes
    periods = [(period_in_words(stated_period(each.release.facts)), each.notes) for each in comparisons]
    return [f"{period}: {' '.join(notes)}" for period, notes in periods if notes]
