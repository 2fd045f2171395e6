"""Shared infrastructure: array validation, compilation, threads, resource limits and timing."""
