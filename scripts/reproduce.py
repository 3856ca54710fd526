"""`accelerate launch scripts/reproduce.py ...` takes the options of `pairwise reproduce`."""

import sys

from pairwise_plugins.cli import main

if __name__ == "__main__":
    raise SystemExit(main(["reproduce", *sys.argv[1:]]))
