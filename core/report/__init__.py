"""Public statements and private diagnostics: their content, and how it is shown."""
