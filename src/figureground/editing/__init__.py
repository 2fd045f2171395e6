"""Selection and correction by prompts, and refinement of the figure."""
