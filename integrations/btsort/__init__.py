"""B-TSort."""
