"""Batch processing: find the input images, and run one job for each on any executor."""
