"""Training of the cell network. See docs/volumes.md."""
