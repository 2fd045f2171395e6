"""Conversion of a binary mask to an alpha matte, solved only in a band along its boundary."""
