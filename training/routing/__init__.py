"""Training of the router, which classifies an image for ``cues="auto"``. See docs/model.md."""
