"""Operations on pixel arrays: normalization, resizing, colour, matting and measurements."""
