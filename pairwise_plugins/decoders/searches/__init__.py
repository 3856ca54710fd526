"""The search algorithms behind the decoders."""
