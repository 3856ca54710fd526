"""`accelerate launch scripts/train.py ...` takes the options of `pairwise train`."""

import sys

from pairwise_plugins.cli import main

if __name__ == "__main__":
    raise SystemExit(main(["train", *sys.argv[1:]]))
