"""Export a scene in the formats of annotation tools and image editors."""
