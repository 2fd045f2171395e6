"""Mirror the inputs under the output directory, keeping different input directories apart."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from figureground.batch.discovery import Inputs


def list_output_stems(
    inputs: Inputs, find_foreign_source: Callable[[Path, Path], Path | None]
) -> dict[Path, list[Path]]:
    """Return for each image its output path without a suffix, then paths that earlier runs used.

    Images are mirrored relative to their base. If names from different bases collide, in this run
    or with stored results, each of those bases is prefixed with as many of its own trailing path
    components as separate them: ``clip1/001`` and ``clip2/001``.

    ``find_foreign_source(stem, source)`` returns the input of the result that is stored at
    ``stem``, unless there is none or it is ``source``.
    """
    depths = dict.fromkeys(inputs.images.values(), 0)
    named_directories = set(inputs.named_directories)

    def get_output_stem(source: Path, depth: int) -> Path:
        base = inputs.images[source]
        prefix = base.parts[max(1, len(base.parts) - depth) :]
        parts = source.parent.parts[len(base.parts) :]
        return inputs.output_directory.joinpath(*prefix, *parts, _get_stem(source))

    while True:
        stems = {
            source: get_output_stem(source, depths[base]) for source, base in inputs.images.items()
        }
        sources_by_stem = defaultdict[str, list[Path]](list)
        colliding_bases = set()
        for source, stem in stems.items():
            sources_by_stem[str(stem).casefold()].append(source)
            if inputs.images[source] in named_directories:
                foreign_source = find_foreign_source(stem, source)
                if foreign_source and foreign_source.parent != source.parent:
                    colliding_bases.add(inputs.images[source])
        for sources in sources_by_stem.values():
            bases = {inputs.images[source] for source in sources}
            if len(bases) > 1 and len({source.parent for source in sources}) > 1:
                colliding_bases |= bases
        colliding_bases = {base for base in colliding_bases if depths[base] < len(base.parts) - 1}
        if not colliding_bases:
            break
        depths |= {base: depths[base] + 1 for base in colliding_bases}
    output_stems = {}
    for source, base in inputs.images.items():
        max_depth = len(base.parts) - 1 if base in named_directories else depths[base]
        earlier_depths = (
            depth for depth in range(min(max_depth, depths[base] + 3) + 1) if depth != depths[base]
        )
        output_stems[source] = [
            stems[source],
            *(get_output_stem(source, depth) for depth in earlier_depths),
        ]
    return output_stems


def _get_stem(source: Path) -> str:
    stem = source.stem.removesuffix(".ome") if source.suffix == ".zarr" else source.stem
    return stem.strip(".") or "image"
