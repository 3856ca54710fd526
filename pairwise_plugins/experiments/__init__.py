"""The papers' tables and figures, ablations, and the benchmark."""
