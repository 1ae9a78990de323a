"""Judged rows, and the files, collections and simulations that they come from."""
