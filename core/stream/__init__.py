"""Counts per cell and tick under w-event differential privacy."""
