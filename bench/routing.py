"""Measure the skill router, and what each way of offering skills costs.

python bench/routing.py PATH [--model M] [--prompts test]

PATH holds a folder a set, each with catalog.jsonl ({name, description, body}) and queries.jsonl
({query, skills}). `--model default` adds the embeddings extra. Each catalog also gets the everyday
prompts of bench/prompts, and one imagined project gets prompts that forbid a task or report it as
done. Develop on the "dev" prompts, and keep the "test" ones for one last run.
"""

import argparse
import json
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from whyload.formats.tokens import TokenCounter
from whyload.router import Match, Routing, build_index, route
from whyload.router.vocabulary import STOP_WORDS

PROMPTS = Path(__file__).parent / "prompts"
TOOL_SET = "toole"  # chat plugins with one-line descriptions, which are not pooled with skills
COLUMNS = (
    *("Hit@1", "Recall@3", "inlined rightly", "inlined or hinted", "inline precision"),
    *("silent when no skill applies", "silent on everyday prompts"),
)
# The baseline has no calibration: it acts on the best score's lead over the second.
BASELINE_INLINE_FROM, BASELINE_HINT_FROM = 0.4, 0.28
LONGEST_HINT = 230  # characters, of a name and a description as the inspector cuts it

Skill = tuple[str, str, str]


class Query(NamedTuple):
    text: str
    skill: str | None
    is_everyday: bool = False


Outcome = tuple[Query, Routing]


class Benchmark(NamedTuple):
    name: str
    skills: list[Skill]
    queries: list[Query]


def read_prompts(name: str) -> list[str]:
    lines = (PROMPTS / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def everyday_queries(split: str) -> list[Query]:
    return [Query(text, None, True) for text in read_prompts(f"everyday-{split}")]


def read_project(split: str) -> Benchmark:
    fields = (line.split(" | ") for line in read_prompts("project-skills"))
    labelled = (line.split(" | ") for line in read_prompts(f"project-{split}"))
    queries = [Query(text, None if skill == "-" else skill) for skill, text in labelled]
    skills = [(name, about, body) for name, about, body in fields]
    return Benchmark("the imagined project", skills, queries + everyday_queries(split))


def read_benchmark(folder: Path, split: str) -> Benchmark:
    def rows(name: str) -> list[dict[str, str]]:
        with (folder / name).open(encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]

    skills = [(row["name"], row["description"], row["body"]) for row in rows("catalog.jsonl")]
    queries = [
        Query(row["query"], next(iter(row["skills"]), None)) for row in rows("queries.jsonl")
    ]
    return Benchmark(folder.name, skills, queries + everyday_queries(split))


class PlainBM25:
    """BM25 on name and description, with no stemming."""

    K1, B = 1.2, 0.75

    def __init__(self, skills: Sequence[Skill]) -> None:
        self.counts = {name: Counter(self.words(f"{name} {about}")) for name, about, _ in skills}
        self.mean_length = fmean(counts.total() for counts in self.counts.values())
        spread = Counter(word for counts in self.counts.values() for word in counts)
        self.idf = {w: math.log(1 + (len(skills) - n + 0.5) / (n + 0.5)) for w, n in spread.items()}

    @staticmethod
    def words(text: str) -> list[str]:
        return [word for word in re.findall(r"[^\W_]+", text.lower()) if word not in STOP_WORDS]

    def score(self, words: set[str], counts: Counter[str]) -> float:
        damping = self.K1 * (1 - self.B + self.B * counts.total() / self.mean_length)
        return sum(self.idf[w] * n / (n + damping) for w, n in counts.items() if w in words)

    def route(self, query: str) -> Routing:
        words = set(self.words(query))
        scores = Counter({name: self.score(words, counts) for name, counts in self.counts.items()})
        (first, best), (_, second), *_ = top = scores.most_common(10)
        lead = 1 - second / best if best else 0
        inline = first if lead >= BASELINE_INLINE_FROM else None
        hints = [name for name, _ in top[:3] if name != inline and lead >= BASELINE_HINT_FROM]
        return Routing([Match(name, 0.0, ()) for name, _ in top], inline, hints)


def run_baseline(benchmark: Benchmark) -> list[Outcome]:
    baseline = PlainBM25(benchmark.skills)
    return [(query, baseline.route(query.text)) for query in benchmark.queries]


def run_router(benchmark: Benchmark, model: str | None) -> list[Outcome]:
    index = build_index(benchmark.skills, model)
    return [(query, route(index, query.text)) for query in benchmark.queries]


def figures(outcomes: Sequence[Outcome]) -> list[str]:
    """A percentage for each of COLUMNS. Only the last counts everyday prompts, which are easy."""
    evals = [(query.skill, routing) for query, routing in outcomes if not query.is_everyday]
    answerable = [(skill, routing) for skill, routing in evals if skill]
    shares = (
        [skill in [m.name for m in routing.ranking[:1]] for skill, routing in answerable],
        [skill in [m.name for m in routing.ranking[:3]] for skill, routing in answerable],
        [routing.inline == skill for skill, routing in answerable],
        [skill in (routing.inline, *routing.hints) for skill, routing in answerable],
        [routing.inline == skill for skill, routing in evals if routing.inline],
        [not (routing.inline or routing.hints) for skill, routing in evals if not skill],
        [not (routing.inline or routing.hints) for query, routing in outcomes if query.is_everyday],
    )
    return [f"{100 * fmean(share):.1f}" if share else "-" for share in shares]


def tokens_a_turn(benchmark: Benchmark, outcomes: Sequence[Outcome]) -> dict[str, list[int]]:
    """For each mode, the tokens of each turn, without a harness's own wrapping."""
    counter = TokenCounter()
    bodies = {name: body for name, _, body in benchmark.skills}
    lines = {name: f"- {name}: {about}" for name, about, _ in benchmark.skills}
    static = {
        "preloading every body": "\n\n".join(bodies.values()),
        "a listing with descriptions": "\n".join(lines.values()),
        "slugs alone": ", ".join(bodies),
    }
    hints = {name: textwrap.shorten(line, LONGEST_HINT) for name, line in lines.items()}
    inspected = [
        "\n".join([bodies.get(routing.inline or "", ""), *map(hints.__getitem__, routing.hints)])
        for query, routing in outcomes
        if not query.is_everyday
    ]
    turns = {mode: [counter.count(text)] * len(inspected) for mode, text in static.items()}
    return turns | {"the inspector": counter.count_all(inspected)}


def token_rows(runs: Iterable[tuple[Benchmark, list[Outcome]]]) -> list[list[str]]:
    costs = [tokens_a_turn(benchmark, outcomes) for benchmark, outcomes in runs]
    means = {mode: fmean(turn for cost in costs for turn in cost[mode]) for mode in costs[0]}
    preloading = means["preloading every body"] or math.nan
    return [[mode, f"{mean:,.0f}", f"{mean / preloading:.1%}"] for mode, mean in means.items()]


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("path", type=Path, help="the folder that holds the sets")
    parser.add_argument("--model", help='a Hugging Face name, a folder or "default"')
    parser.add_argument("--sets", nargs="+", help="the sets to use (default: all)")
    parser.add_argument("--prompts", choices=("dev", "test"), default="dev")
    arguments = parser.parse_args()
    found = sorted(file.parent.name for file in arguments.path.glob("*/catalog.jsonl"))
    arguments.sets = arguments.sets or found
    if not set(arguments.sets) - {TOOL_SET}:
        parser.error(f"{arguments.path} has no set of skills")
    for name in arguments.sets:
        if name not in found:
            parser.error(f"{arguments.path} has no set named {name}")
    return arguments


def main() -> None:
    arguments = parse_arguments(__doc__)
    names = [name for name in arguments.sets if name != TOOL_SET]
    benchmarks = [read_benchmark(arguments.path / name, arguments.prompts) for name in names]
    default = [run_router(benchmark, None) for benchmark in benchmarks]
    methods = {
        "BM25 on name and description": [run_baseline(benchmark) for benchmark in benchmarks],
        "the default": default,
    }
    if arguments.model:
        methods["the `embeddings` extra"] = [run_router(b, arguments.model) for b in benchmarks]
    pooled = {method: [o for run in runs for o in run] for method, runs in methods.items()}
    print_table(["method", *COLUMNS], [[method, *figures(run)] for method, run in pooled.items()])
    project = read_project(arguments.prompts)
    by_set = [*zip(benchmarks, default, strict=True), (project, run_router(project, None))]
    print_table(["set", *COLUMNS], [[benchmark.name, *figures(run)] for benchmark, run in by_set])
    header = ["mode", "mean o200k tokens a turn", "of preloading"]
    print_table(header, token_rows(zip(benchmarks, default, strict=True)))


if __name__ == "__main__":
    main()
