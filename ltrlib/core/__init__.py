"""What every other part stands on: argument checks, files, threads and grouping by query."""
