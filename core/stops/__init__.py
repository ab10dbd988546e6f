"""Ready counts per stop."""
