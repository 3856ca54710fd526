"""`python -m pairwise_plugins`, which is also how `accelerate launch -m pairwise_plugins train` starts."""

from pairwise_plugins.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
