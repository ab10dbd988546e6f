"""Speed for ledgers with long live feeds. It changes no total: tests/core/privacy/test_summary.py holds it to that."""
