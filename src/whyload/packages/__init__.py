"""Resolve: from apm.yml to a locked closure of packages, and from a package to its primitives."""
