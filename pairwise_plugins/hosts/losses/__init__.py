"""Losses: objects without parameters. Each maps a host's scores and the examples to one loss a paragraph."""
