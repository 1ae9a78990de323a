"""Files to typed columns or rows, and back: tables, LETOR, qrels and runs, and folders."""
