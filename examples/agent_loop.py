"""A small agent loop on whyload's Session: python examples/agent_loop.py [FOLDER]

`model` is a stand-in that opens any file that the prompt names. Put a real model call in its place.
"""

import sys
from pathlib import Path

from whyload import Addition, Session

PROMPTS = [
    "Write a database migration that adds a due date column to invoices",
    "Now update services/billing/api/invoices.py",
    "One more database migration: drop the old column",
    "Thanks, that is all",
]


def model(messages: list[str], prompt: str) -> list[str]:
    """The files that the model opens."""
    return [word for word in prompt.split() if "/" in word]


def add(messages: list[str], additions: list[Addition]) -> None:
    for addition in additions:
        messages.append(addition.text)
        print(f"  + {addition.name} ({addition.tier}, {addition.tokens:,} tokens)")


def main(folder: Path) -> None:
    session, messages = Session(folder, budget=8000), list[str]()
    print("start")
    add(messages, session.start())
    for prompt in PROMPTS:
        print(f"> {prompt}")
        add(messages, session.turn(prompt))
        messages.append(prompt)
        for path in model(messages, prompt):
            add(messages, session.touch(path))
    print("\nlog")
    for entry in session.log:
        print(f"  {entry.turn} {entry.name}: {entry.outcome}: {entry.reason}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "shop")
