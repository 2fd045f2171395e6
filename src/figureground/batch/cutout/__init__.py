"""The batch behind ``figureground cutout``: one finished image file for each input."""
