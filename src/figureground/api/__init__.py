"""Public entry points that accept file paths as well as arrays."""
