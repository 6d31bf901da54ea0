"""What a harness module is written against: its declaration, and the record that it fills in."""

from whyload.session.harness import Candidate, Facts, Harness, Place, PromptHook, Session
from whyload.session.run import Run, StartFailure
from whyload.session.shell import Command, Output, Shell

__all__ = [
    "Candidate",
    "Command",
    "Facts",
    "Harness",
    "Output",
    "Place",
    "PromptHook",
    "Run",
    "Session",
    "Shell",
    "StartFailure",
]
