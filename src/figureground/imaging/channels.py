"""The ``channel`` option, which restricts the cell network to one channel of an image."""

from numbers import Integral
from typing import Literal

#: An index from 0, or "nuclei" for the channel in which the network finds nuclei.
type Channel = int | Literal["nuclei"]


def validate_channel_option(channel: object, cues: str) -> None:
    """Raise ``ValueError`` unless ``channel`` is None, or a ``Channel`` that ``cues`` allows."""
    if channel is None:
        return
    is_index = isinstance(channel, Integral) and not isinstance(channel, bool) and int(channel) >= 0
    if not (is_index or (isinstance(channel, str) and channel == "nuclei")):
        raise ValueError(f'channel must be an index from 0, or "nuclei"; got {channel!r}')
    if cues not in ("auto", "cells"):
        raise ValueError(f'channel requires cues "auto" or "cells"; got {cues!r}')


def validate_channel_index(channel: int | None, channel_count: int) -> int | None:
    """Raise ``ValueError`` unless ``channel`` is None or the index of one of the channels."""
    if channel is not None and channel >= channel_count:
        raise ValueError(
            f"channel is {channel}, but the image's last channel is {channel_count - 1}"
        )
    return channel
