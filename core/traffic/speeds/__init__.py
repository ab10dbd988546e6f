"""Vehicles that pass and their speeds: what a traffic release gives with `speeds`."""
