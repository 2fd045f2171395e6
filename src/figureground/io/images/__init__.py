"""Reading and writing of image files: photos, microscopy stacks, slides and masks."""
