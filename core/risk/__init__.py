"""How easily people in a set of records are singled out."""
