"""Privatize route loads: how many passengers ride each link of each route."""
