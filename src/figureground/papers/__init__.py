"""Reproductions of the two papers' examples, based on their figure captions."""
