"""Ordering by a function over pairs that the user supplies. Nothing here needs torch."""
