"""Timetables: the departures that a GTFS feed plans, or that were observed."""
