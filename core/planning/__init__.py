"""Planning a release. Nothing here draws noise or spends ε."""
