"""What is built on any host's prediction: constraints, confidence, insertion and coherence. NumPy only."""
