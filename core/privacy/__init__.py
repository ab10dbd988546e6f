"""Noise, budgets and the ledger: all that the privacy guarantee rests on."""
