"""Conversion of the length and time units of OME-XML, OME-Zarr and ImageJ."""

import math
import unicodedata

#: SI prefixes as (symbol, name, exponent). The micro sign is normalized to "u" before lookup.
_PREFIXES = (
    ("Y", "yotta", 24), ("Z", "zetta", 21), ("E", "exa", 18), ("P", "peta", 15), ("T", "tera", 12),
    ("G", "giga", 9), ("M", "mega", 6), ("k", "kilo", 3), ("h", "hecto", 2), ("da", "deca", 1),
    ("", "", 0), ("d", "deci", -1), ("c", "centi", -2), ("m", "milli", -3), ("u", "micro", -6),
    ("n", "nano", -9), ("p", "pico", -12), ("f", "femto", -15), ("a", "atto", -18),
    ("z", "zepto", -21), ("y", "yocto", -24),
)  # fmt: skip
_INCH, _ASTRONOMICAL_UNIT = 25_400, 149_597_870_700e6


def _build_unit_table(
    symbols: str, names: str, base_exponent: int, other_units: dict[str, float]
) -> dict[str, float]:
    """Return unit -> scale. Each string lists equivalent spellings, separated by spaces."""
    table: dict[str, float] = {}
    for prefix_symbol, prefix_name, exponent in _PREFIXES:
        units = [prefix_symbol + symbol for symbol in symbols.split()]
        units += [prefix_name + name for name in names.split()]
        table |= dict.fromkeys(units, float(f"1e{exponent + base_exponent}"))
    return table | {unit: scale for units, scale in other_units.items() for unit in units.split()}


_MICROMETRES = _build_unit_table("m", "meter metre", 6, {
    "micron": 1, "å angstrom ångström": 1e-4, "thou": _INCH / 1000, "pt point": _INCH / 72,
    "li line": _INCH / 12, "in inch inches": _INCH, "ft foot feet": 12 * _INCH,
    "yd yard": 36 * _INCH, "mi mile": 63_360 * _INCH, "ua": _ASTRONOMICAL_UNIT,
    "ly": 9_460_730_472_580_800e6, "pc parsec": _ASTRONOMICAL_UNIT * 648_000 / math.pi,
})  # fmt: skip
_SECONDS = _build_unit_table(
    "s sec", "second", 0, {"min minute": 60, "h hr hour": 3600, "d day": 86_400}
)


def convert_length(length: float, unit: str) -> tuple[float, str]:
    """Return (length, "µm") if ``unit`` is a known unit of length; otherwise the input."""
    if scale := _find_scale(unit, _MICROMETRES):
        return float(f"{length * scale:.12g}"), "µm"
    return length, unit.strip()


def convert_to_seconds(interval: float, unit: str | None) -> float | None:
    """Return ``interval`` in seconds, or None if it is zero or ``unit`` is unknown."""
    return float(f"{interval * _find_scale(unit or '', _SECONDS):.12g}") or None


def _find_scale(unit: str, table: dict[str, float]) -> float:
    """Return the scale of ``unit``, or 0. An exact match has priority, since "Mm" is not "mm"."""
    if "\\u" in unit:  # ImageJ escapes non-ASCII characters
        unit = unit.encode().decode("unicode_escape", "replace")
    # NFKC maps the micro sign (U+00B5) to Greek mu (U+03BC), and the angstrom sign to a letter.
    unit = unicodedata.normalize("NFKC", unit.strip()).replace("\u03bc", "u")
    spellings = unit, unit.lower(), unit.lower().removesuffix("s")
    return next((table[spelling] for spelling in spellings if spelling in table), 0)
