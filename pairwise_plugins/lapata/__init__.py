"""Lapata's count model. Nothing here imports torch."""
