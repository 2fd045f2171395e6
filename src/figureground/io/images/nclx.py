"""ICC profiles for the colour spaces that HEIC and AVIF declare by ITU-T H.273 code (nclx)."""

from typing import Any

import numpy as np

from figureground.runtime.arrays import Array

_BT709_PRIMARIES, _UNSPECIFIED, _SRGB_TRANSFER = 1, 2, 13
#: Transfer characteristics that are pure power laws: code -> exponent.
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
#: Codes of the BT.709 curve. That of SMPTE 240M (7) differs from it by less than 1%.
_BT709_TRANSFERS = 1, 6, 7, 11, 12, 14, 15
_PQ_TRANSFER, _HLG_TRANSFER = 16, 18


def create_icc_profile(nclx: dict[str, Any] | None) -> bytes | None:
    """Return an RGB profile for pillow-heif's ``nclx_profile``, or None if that means sRGB.

    Unspecified primaries and transfer characteristics default to those of sRGB.
    """
    if not nclx:
        return None
    transfer = nclx["transfer_characteristics"]
    # libheif gives the chromaticities of every code that it knows, and zeros for the others.
    chromaticities = [
        round(nclx[f"color_primary_{colour}_{axis}"], 5)
        for colour in ("red", "green", "blue", "white")
        for axis in "xy"
    ]
    if nclx["color_primaries"] == _BT709_PRIMARIES or not any(chromaticities):
        if transfer in (_UNSPECIFIED, _SRGB_TRANSFER):
            return None
        chromaticities = [0.64, 0.33, 0.3, 0.6, 0.15, 0.06, 0.3127, 0.329]
    from imagecodecs import cms_profile

    primaries, white_point = chromaticities[:6], chromaticities[6:]
    curve = _get_curve_arguments(transfer)
    return bytes(cms_profile("rgb", whitepoint=white_point, primaries=primaries, **curve))


def _get_curve_arguments(transfer: int) -> dict[str, Any]:
    """Return the keyword argument of ``cms_profile`` for a transfer characteristics code."""
    if transfer in _GAMMAS:
        return {"gamma": _GAMMAS[transfer]}
    if transfer in (_PQ_TRANSFER, _HLG_TRANSFER):
        # A display profile cannot exceed white, so highlights above reference white are clipped.
        decode = _decode_pq if transfer == _PQ_TRANSFER else _decode_hlg
        luminance = decode(np.linspace(0, 1, 1024)).clip(0, 1)
        return {"transferfunction": np.rint(luminance * 65535).astype(np.uint16)}
    return {"transferfunction": "rec709" if transfer in _BT709_TRANSFERS else "srgb"}


def _decode_pq(signal: Array) -> Array:
    """Return the luminance of a BT.2100 PQ signal, relative to reference white (203 cd/m^2)."""
    power = signal ** (32 / 2523)
    ratio = (power - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * power)
    return np.asarray(ratio ** (8192 / 1305) * 10_000 / 203)


def _decode_hlg(signal: Array) -> Array:
    """Return the scene light of a BT.2100 HLG signal, relative to reference white (signal 0.75)."""
    highlights = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, highlights) / 0.26496256
