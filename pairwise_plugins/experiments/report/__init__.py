"""The second stage of an experiment: metrics, tables, figures and verdicts."""
