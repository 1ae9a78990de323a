"""A model is a schema, a scaling and a scorer. Nothing here knows how a scorer was fitted."""
