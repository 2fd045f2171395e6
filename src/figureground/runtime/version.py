"""The version, in its own module so that no module has to import the top-level package."""

__version__ = "0.4.0"
