"""Results as files and layers: whole, or not at all."""
