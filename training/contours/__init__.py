"""Training of the contour network. See docs/model.md."""
