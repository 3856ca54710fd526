"""The first stage of an experiment: training each model and keeping its scores."""
