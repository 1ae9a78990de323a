"""From text to rows, in three steps: read a collection, retrieve candidates, compute named features."""
