"""What a statement says of the guarantee. All of it comes from the meter's receipt."""

from fractions import Fraction

import pandas as pd

from ..privacy.ledger import Charge
from ..privacy.ledger.spans import NO_BOUND, Loss
from ..privacy.meter import Receipt
from ..wording import at_most
from .model import Fact, Section
from .phrases import odds, surest_guess

_NO_BOUND = "no bound for {}: another release {} protects a smaller unit, or is not differentially private"
_PROTECTED_LESS = {
    "records": "; a person who appears more often is protected less",
    "path": "; a longer or repeated journey is protected less",
}
_REGULAR = "a rider who travels every day"
_NEARLY_SURE = 95  # percent


def who_is_protected(receipt: Receipt, exception: str = "") -> str:
    """The plain sentence of a differentially private release. `exception` is a clause on what the noise leaves out."""
    unit, sure = receipt.charge.unit, surest_guess(receipt.charge.epsilon or 0)
    hidden = unit.text.partition(" (")[0] if unit.kind in ("path", "days") else unit.text  # without its definition
    limits = _PROTECTED_LESS.get(unit.kind, "")
    limits += "".join(f"; {clause}" for clause in (_of_a_regular(receipt.charge), exception) if clause)
    if sure > _NEARLY_SURE:
        return (
            f"The protection is weak: the random noise is so small that someone who was 50% sure that {hidden} "
            f"is in the data can become up to {sure}% sure{limits}."
        )
    return (
        f"Random noise hides whether {hidden} is in the data, so that someone who was 50% sure of it can become "
        f"at most {sure}% sure from this release{limits}."
    )


def guarantee(receipt: Receipt) -> str:
    epsilon, regular = receipt.charge.epsilon or 0, _of_a_regular(receipt.charge)
    return (
        f"The figures carry random noise that hides whether {receipt.charge.unit.text} is in the data "
        f"(differential privacy). At ε = {at_most(epsilon)}, {odds(epsilon)}."
    ) + f" But {regular}." * bool(regular)


def privacy_facts(method: str, receipt: Receipt, sensitivity: int | Fraction, per: str = "") -> list[Fact]:
    """The opening facts of every differentially private release. `per` ends the label of the sensitivity."""
    epsilon = receipt.charge.epsilon or 0
    return [
        Fact("method", "Method", method),
        Fact("unit", "Protected unit", receipt.charge.unit.text),
        Fact("epsilon", "Privacy loss ε", epsilon, f"{at_most(epsilon)} (twice that for swapping one unit's data)"),
        *([_regular_fact(receipt.charge)] if receipt.charge.unit.kind == "days" else []),
        Fact("delta", "Chance of failure δ", 0),
        Fact("sensitivity", f"Sensitivity that sets the noise{per}", sensitivity),
    ]


def ledger_facts(receipt: Receipt) -> list[Fact]:
    """The closing facts of every release."""
    totals, charge = receipt.totals, receipt.charge
    if totals.unrecorded:
        return [Fact("ledger_total", "Ledger total", None, totals.unrecorded)]
    facts = [Fact("population", "Population", totals.population), Fact("ledger_entry", "Ledger entry", totals.entry)]
    if totals.period is None:
        text = "no bound: no ε covers all of this release, so no total covers its period"
        facts.append(Fact("ledger_total", "Ledger total", None, text))
    else:
        where = "whose period may overlap this one"
        facts.append(_total("ledger_total", "Ledger total", totals.period, charge.unit.text, where))
        if totals.regular is not None:
            facts.append(_total("ledger_total_regular", "Ledger total of a regular", totals.regular, _REGULAR, where))
    if totals.all_periods is not None:
        unit = charge.unit.text if totals.regular is None else _REGULAR
        label = "Ledger total over all periods"
        facts.append(_total("ledger_total_all_periods", label, totals.all_periods, unit, "in the ledger"))
    return facts + ([Fact("policy", "Policy", totals.policy)] if totals.policy else [])


def spending_section(receipt: Receipt, text: str = "") -> Section:
    table = pd.DataFrame({"Step": list(receipt.spending), "ε": list(map(float, receipt.spending.values()))})
    return Section("How ε was spent", text, table=table)


def _regular_fact(charge: Charge) -> Fact:
    count, noun = charge.units_of_a_regular, charge.unit.noun
    loss = count * (charge.epsilon or 0)
    text = f"{at_most(loss)} for a rider who travels in every {noun} of the period, which touches {count:,}"
    return Fact("epsilon_regular", "Privacy loss ε of a regular rider", loss, text)


def _of_a_regular(charge: Charge) -> str:
    """A clause for a release that protects a rider's day or week, and has more than one."""
    if charge.unit.kind != "days" or (count := charge.units_of_a_regular) == 1:
        return ""
    loss = count * (charge.epsilon or 0)
    return f"a rider who travels in all {count:,} {charge.unit.noun}s loses ε = {at_most(loss)}, at which {odds(loss)}"


def _total(key: str, label: str, loss: Loss, unit: str, where: str) -> Fact:
    if loss == NO_BOUND:
        return Fact(key, label, None, _NO_BOUND.format(unit, where))
    return Fact(key, label, loss, f"at most ε = {at_most(loss)} for {unit}, over every release {where}")
