"""The record of every release, and the rules that refuse one."""

from .charge import Charge, Debit, Windows
from .ledger import DEFAULT_POPULATION, Books, Ledger, Receipt, books_for

__all__ = ["DEFAULT_POPULATION", "Books", "Charge", "Debit", "Ledger", "Receipt", "Windows", "books_for"]
