"""Time windows wide enough to hide which vehicle a rider took, and feeds cloaked with them."""
