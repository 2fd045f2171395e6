"""The edge decoder and the mask classifier."""
