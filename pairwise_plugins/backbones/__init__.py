"""Pretrained transformers: loading them, LoRA, and running them without padding."""
