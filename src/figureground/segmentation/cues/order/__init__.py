"""Depth-order cues. Each returns one vote per border, positive if its first region is in front."""
