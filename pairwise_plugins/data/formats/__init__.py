"""One module for each file format, and detecting which one a file has."""
