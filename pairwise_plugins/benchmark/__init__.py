"""Speed and memory, beside the usual alternatives."""
