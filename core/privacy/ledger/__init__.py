"""The record of every release, and the rules that refuse one."""

from .charge import Charge, Debit, Published, Windows
from .ledger import DEFAULT_POPULATION, NO_LEDGER, Ledger, Recorder, Totals, Unrecorded

__all__ = [
    "DEFAULT_POPULATION",
    "NO_LEDGER",
    "Charge",
    "Debit",
    "Ledger",
    "Published",
    "Recorder",
    "Totals",
    "Unrecorded",
    "Windows",
]
