"""What OpenCode itself puts in the first request."""

from whyload.harnesses.opencode.facts import FACTS
from whyload.model import Basis
from whyload.session import Run

FACTS.estimated(
    "own cost",
    "The base prompt, chosen by model id, and the tools' schemas come to about 7,000 tokens.",
)


def declare(run: Run, has_own_prompt: bool) -> None:
    run.own_cost(5000 if has_own_prompt else 7000, run.scenario.model or "any", Basis.ESTIMATED)
