"""What a data set is: its rows, schema and folds, and simulations. Nothing here opens a file."""
