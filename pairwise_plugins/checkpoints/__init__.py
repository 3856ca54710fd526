"""Saved models: the format, the model card, the calibration and the pretrained models."""
