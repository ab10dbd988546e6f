"""Planning a release. Nothing here spends ε."""
