"""Learning a target collection's ranking with labelled queries from other collections."""
