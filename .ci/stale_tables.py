"""Fail if the committed tables differ from a fresh run's: `stale_tables.py COMMITTED FRESH`."""

import sys
from pathlib import Path

import pandas as pd

# Another processor can tip a near tie. Text, verdicts included, must be equal.
TOLERANCE = {"atol": 0.001, "rtol": 0.005}
# These restate other columns, and one tipped tie moves them far.
UNCHECKED = ["evidence", "wins", "ties", "losses", "p", "p_holm"]

committed, fresh = map(Path, sys.argv[1:])
names = sorted({file.relative_to(folder) for folder in (committed, fresh) for file in folder.glob("*/*.csv")})
stale = 0
for name in names:
    try:
        old, new = (
            pd.read_csv(folder / name).drop(columns=UNCHECKED, errors="ignore") for folder in (committed, fresh)
        )
        pd.testing.assert_frame_equal(old, new, check_dtype=False, check_exact=False, **TOLERANCE)
    except (AssertionError, FileNotFoundError) as error:
        stale += 1
        print(f"{name}: {str(error)[:400]}")
print(f"{stale} of {len(names)} tables are stale")
if stale:
    print("Run `make refresh`")
sys.exit(bool(stale) or not names)
