"""The refiner, and the photos, composites and imperfect masks that it trains on."""
