"""What every layer needs: atomic files, option checks and the launcher check."""
