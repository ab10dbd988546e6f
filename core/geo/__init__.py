"""Everything measured in metres."""
