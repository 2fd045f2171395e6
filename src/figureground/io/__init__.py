"""File formats: readers for images and graphs; writers for maps, tables and exports."""
