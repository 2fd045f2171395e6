"""The options of a segmentation batch."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from figureground.imaging.channels import Channel, validate_channel_option

CUE_NAMES = "auto", "objects", "learned", "cells", "classic"
EXPORT_FORMATS = "coco", "yolo", "layers"
_OUTPUT_FLAGS = "cutout", "cutout_objects", "report"
EXTRA_NAMES = *_OUTPUT_FLAGS, *EXPORT_FORMATS  #: the optional outputs


@dataclass(frozen=True)
class Options:
    """The keywords of ``segment``, with paths instead of arrays, and the optional outputs.

    The names, order and defaults of the scene's options are part of stored fingerprints.
    """

    n_segments: int | None = None
    cues: str = "auto"
    nearness: Path | None = None
    seeds: Path | None = None
    mask: Path | None = None
    channel_axis: int | None = None
    spacing: tuple[float, ...] | None = None
    full_size: bool = False
    nodes: str = "regions"
    unknown: float = 0  #: the value that marks missing data in an integer nearness file
    tile: int | None = None  #: the maximum side of a tile; setting it forces tiling
    channel: Channel | None = None
    cutout: bool = False
    cutout_objects: bool = False
    report: bool = False
    export: tuple[str, ...] = ()

    @property
    def extras(self) -> list[str]:
        """The names of the requested optional outputs."""
        return [*(name for name in _OUTPUT_FLAGS if getattr(self, name)), *self.export]

    def find_tiling_conflict(self) -> str | None:
        """Return the first option that requires a whole scene, which tiling does not produce."""
        names = [
            name for name in ("n_segments", "nearness", "seeds", "mask") if getattr(self, name)
        ]
        if self.cues not in ("auto", "cells"):
            names.append(f"cues {self.cues}")
        if self.nodes != "regions":
            names.append(f"nodes {self.nodes}")
        return next(iter(names + self.extras), None)

    def get_scene_options(self) -> dict[str, Any]:
        """Return every option except the optional outputs."""
        # An unset channel is omitted, which keeps the fingerprints of stored results valid.
        excluded = (*_OUTPUT_FLAGS, "export", *["channel"] * (self.channel is None))
        return {name: value for name, value in asdict(self).items() if name not in excluded}


def parse_options(keywords: dict[str, Any]) -> Options:
    """Validate ``keywords``. Paths become absolute, since a worker may start in any directory."""
    paths: dict[str, Any] = {
        name: Path(keywords[name]).resolve()
        for name in ("mask", "seeds", "nearness")
        if keywords.get(name)
    }
    if (tile := keywords.get("tile")) is not None and tile not in [2**n for n in range(6, 13)]:
        raise ValueError(f"tile must be a power of two from 64 to 4096; got {tile!r}")
    validate_channel_option(keywords.get("channel"), keywords.get("cues", "auto"))
    export = keywords.get("export") or ()
    formats = ",".join([export] if isinstance(export, str) else export).replace(",", " ").split()
    if invalid := [name for name in formats if name not in EXPORT_FORMATS]:
        raise ValueError(f"export must be one of {', '.join(EXPORT_FORMATS)}; got {invalid[0]!r}")
    ordered_formats = tuple(name for name in EXPORT_FORMATS if name in formats)
    return replace(Options(**keywords | paths), export=ordered_formats)
