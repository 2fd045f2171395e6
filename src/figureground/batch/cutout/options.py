"""The options of a cut-out batch."""

from dataclasses import dataclass
from pathlib import Path

FORMAT_SUFFIXES = {"png": ".png", "webp": ".webp", "jpeg": ".jpg"}

#: Red, green, blue and alpha in sRGB, from 0 to 255.
type Colour = tuple[int, int, int, int]


@dataclass(frozen=True)
class CutoutOptions:
    """At most one of ``background``, ``blur_radius`` and ``mask_only`` is set."""

    format: str = "png"
    background: Colour | Path | None = None
    blur_radius: float | None = None  #: the largest sigma, relative to the image's longer side
    mask_only: bool = False
    crop_margin: float | None = None  #: relative to the subject's longer side; None for no crop
    cues: str = "auto"

    @property
    def suffix(self) -> str:
        return FORMAT_SUFFIXES[self.format]


def parse_background(text: str) -> Colour | Path:
    """Return the path of an existing file, or else the CSS colour that ``text`` names."""
    from PIL import ImageColor

    if Path(text).is_file():
        return Path(text).resolve()
    try:
        red, green, blue, alpha = (*ImageColor.getrgb(text), 255)[:4]
    except ValueError:
        pass
    else:
        if max(red, green, blue, alpha) <= 255:
            return red, green, blue, alpha
    raise ValueError(
        f"background must be an existing image file, or a colour such as white or '#e0f0ff'; "
        f"got {text!r}"
    )
