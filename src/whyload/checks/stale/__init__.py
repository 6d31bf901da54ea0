"""Decide which references of the texts that load are stale, on the evidence of git's history."""
