"""See what your coding agents load, when, at what cost, and why not."""

__version__ = "0.1.0"
