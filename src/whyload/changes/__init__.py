"""Every change to a project is a plan, and one module applies plans."""

from whyload.changes.plan import Content, Plan
from whyload.changes.writer import apply, exclusive

__all__ = ["Content", "Plan", "apply", "exclusive"]
