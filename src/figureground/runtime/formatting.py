"""Text formatting shared by messages and figures."""


def format_count(count: int, noun: str) -> str:
    """Return ``count`` followed by the singular or plural of ``noun``.

    >>> format_count(1, "object"), format_count(1200, "object")
    ('1 object', '1,200 objects')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"
