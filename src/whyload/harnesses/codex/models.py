"""What depends on the model: its context window, and the size of the harness's own text."""

from msgspec import Struct

from whyload.harnesses.codex.config import Config
from whyload.harnesses.codex.facts import FACTS
from whyload.model import Basis

OWN_COST = FACTS.estimated(
    "own cost",
    "An empty project's first request has about 42,000 characters: tools, a base prompt that "
    "depends on the model, four bundled skills, and notes on permissions and the environment.",
)

DEFAULT = "gpt-6.3-astra"


class Model(Struct, frozen=True):
    name: str
    window: int = 272_000
    prompt_tokens: int = 3_700
    other_tokens: int = 5_400


def chosen(config: Config) -> Model:
    name = config.run.scenario.model or config.get("model") or DEFAULT
    return Model(name, config.get("model_context_window") or 272_000)


def report_own_cost(config: Config, *, with_prompt: bool) -> None:
    model = chosen(config)
    tokens = model.other_tokens + (model.prompt_tokens if with_prompt else 0)
    config.run.own_cost(tokens, model.name, Basis.ESTIMATED)
