"""Orders that somebody else made: setting the items, reading the answers, and marking them."""
