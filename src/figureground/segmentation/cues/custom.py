"""The ``cues`` argument: the name of a built-in cue, and the user's own evidence."""

from collections.abc import Callable, Sequence

from figureground.imaging.normalize import NormalizedImage
from figureground.runtime.arrays import Array
from figureground.segmentation.evidence import Evidence

#: Evidence, or a function that computes it from the image as floats in [0, 1].
type CustomCue = Evidence | Callable[[Array], Evidence]
type Cues = str | CustomCue | Sequence[str | CustomCue]


def split_cues(cues: Cues) -> tuple[str, list[CustomCue]]:
    """Return the name in ``cues``, or "auto" if there is none, and the custom cues."""
    names: list[str] = []
    custom_cues: list[CustomCue] = []
    for cue in cues if isinstance(cues, list | tuple) else [cues]:
        if isinstance(cue, str):
            names.append(cue)
        elif isinstance(cue, Evidence) or callable(cue):
            custom_cues.append(cue)
        else:
            raise ValueError(
                f"cues must be names, Evidence or functions; got {type(cue).__name__}. "
                "Evidence.from_edges and Evidence.from_features take arrays"
            )
    if len(names) > 1:
        raise ValueError(f"cues may hold at most one name; got {names}")
    return names[0] if names else "auto", custom_cues


def compute_custom_evidence(custom_cues: Sequence[CustomCue], image: NormalizedImage) -> Evidence:
    total = Evidence()
    for cue in custom_cues:
        if not isinstance(cue, Evidence):
            pixels = image.to_float() + 0.5
            cue = cue(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
        if not isinstance(cue, Evidence):
            raise ValueError(f"a function in cues must return Evidence; got {type(cue).__name__}")
        total += cue
    return total
