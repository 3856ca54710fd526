"""The pages that `--report` writes: one file each, with no script and nothing to fetch. No torch here."""
