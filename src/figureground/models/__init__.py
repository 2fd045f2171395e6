"""Neural networks, their weights and the fitted parameters."""
