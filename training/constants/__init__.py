"""Fitting of ``ModelConfig`` by pattern search, for given networks."""
