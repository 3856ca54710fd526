"""Saved models: the format, the model card and the pretrained models."""
