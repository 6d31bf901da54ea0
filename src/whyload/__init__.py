"""See what your coding agents load, when, at what cost, and why not.

The names in `__all__` are the public API. Every module below this one is private.
"""

__version__ = "0.1.0"

TYPE_CHECKING = False  # not from typing, whose import every command and hook would pay for
if TYPE_CHECKING:
    from whyload.advice.advise import Advice
    from whyload.api import Project
    from whyload.errors import WhyloadError
    from whyload.guard.check import CheckResult
    from whyload.guard.findings import Finding, Severity
    from whyload.model import (
        Cause,
        Decision,
        Load,
        Phase,
        Scenario,
        Status,
        Step,
        StepKind,
        Tier,
        Trace,
    )
    from whyload.reports.changes import HarnessDiff
    from whyload.reports.overview import Overview
    from whyload.reports.why import Explanation, Verdict
    from whyload.tree import DiskTree, Link, MemoryTree, OverlayTree

__all__ = [
    "Advice",
    "Cause",
    "CheckResult",
    "Decision",
    "DiskTree",
    "Explanation",
    "Finding",
    "HarnessDiff",
    "Link",
    "Load",
    "MemoryTree",
    "OverlayTree",
    "Overview",
    "Phase",
    "Project",
    "Scenario",
    "Severity",
    "Status",
    "Step",
    "StepKind",
    "Tier",
    "Trace",
    "Verdict",
    "WhyloadError",
]

_HOMES = (
    *("errors", "model", "tree", "api", "reports.overview", "reports.why", "reports.changes"),
    *("guard.check", "advice.advise"),
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import a public name on first use, so that start-up stays quick."""
        from importlib import import_module

        if name in __all__:
            modules = (import_module(f"whyload.{home}") for home in _HOMES)
            return next(getattr(module, name) for module in modules if hasattr(module, name))
        raise AttributeError(f"module 'whyload' has no attribute {name!r}")
