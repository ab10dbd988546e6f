"""What the releases share: which fields and rows go out, in what order, and how near the truth they are."""
