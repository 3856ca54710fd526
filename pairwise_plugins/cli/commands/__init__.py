"""One module for each command. Its `add_parser` declares the command and sets `run`."""
