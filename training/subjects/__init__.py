"""The head on the backbone's features, and the embedded network that needs no backbone."""
