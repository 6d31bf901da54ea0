"""Fit the router's calibration, and print its coefficients and cross-validated figures.

python bench/fit_router.py PATH [--model M]

PATH is as for routing.py. Needs numpy. The coefficients go in src/whyload/router/calibration.py.
Only they are cross-validated: the BM25F settings and the thresholds were chosen on all the queries.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np
from routing import (
    COLUMNS,
    Benchmark,
    Outcome,
    Query,
    Skill,
    figures,
    parse_arguments,
    print_table,
    read_benchmark,
)

from whyload.router import Index, build_index, calibration
from whyload.router.calibration import FEATURES, Calibration
from whyload.router.decision import decide
from whyload.router.scoring import Evidence

FOLDS = 5
RIDGE = 0.03
WHOLE = "whole catalogs"
VARIANT_WEIGHT = 0.2  # of a query on a derived catalog, against 1 on a whole one
SAMPLES = {3: 60, 15: 12}  # how many catalogs of each size to draw from a set
TERSE_WORDS = 20
TOOL_SET = "toole"  # short prompts and one-line descriptions, which the other sets lack
PADDED_SIZE = 5000


class Case(NamedTuple):
    condition: str
    source: str
    query: Query
    evidence: Evidence

    @property
    def fold(self) -> int:
        """All the queries of a skill share a fold, so each is judged by a fit that never saw it."""
        return crc32((self.query.skill or self.query.text).encode()) % FOLDS


def make_cases(benchmark: Benchmark, model: str | None) -> Iterator[Case]:
    """The set as it is, then with terse skills and cut down to small catalogs."""
    whole = build_index(benchmark.skills, model)
    yield from judge(WHOLE, benchmark, whole)
    terse = [
        (name, " ".join(about.split(". ")[0].split()[:TERSE_WORDS]), "")
        for name, about, _ in benchmark.skills
    ]
    yield from judge("one sentence a skill", benchmark, build_index(terse, model))
    for size, count in SAMPLES.items():
        for seed in range(count):
            small = sample(benchmark, size, random.Random(seed))
            yield from judge(f"{size} skills", small, build_index(small.skills, model, whole))


def judge(condition: str, benchmark: Benchmark, index: Index) -> list[Case]:
    return [Case(condition, benchmark.name, q, Evidence(index, q.text)) for q in benchmark.queries]


def sample(benchmark: Benchmark, size: int, chance: random.Random) -> Benchmark:
    """A few skills with their queries, and as many queries that none of them answers."""
    skills = chance.sample(benchmark.skills, size)
    names = {name for name, _, _ in skills}
    answerable = [query for query in benchmark.queries if query.skill in names]
    others = [Query(text, None) for text, skill in benchmark.queries if skill not in names]
    return Benchmark(benchmark.name, skills, answerable + chance.sample(others, len(answerable)))


def padded_cases(benchmark: Benchmark, unrelated: Sequence[Skill]) -> list[Case]:
    """Among thousands of fillers, each of words drawn from three skills on other subjects."""
    chance = random.Random(0)
    skills = list(benchmark.skills)
    for number in range(PADDED_SIZE - len(skills)):
        names, abouts, bodies = (
            " ".join(f) for f in zip(*chance.sample(unrelated, 3), strict=True)
        )
        name = "-".join([*chance.choices(names.replace("-", " ").split(), k=2), f"x{number}"])
        about = " ".join(chance.choices(abouts.split(), k=50))
        skills.append((name, about, " ".join(chance.choices(bodies.split() or [""], k=500))))
    return judge(f"padded to {PADDED_SIZE:,} (not fitted on)", benchmark, build_index(skills))


def fit(cases: Sequence[Case]) -> list[float]:
    """Maximise the conditional logit's likelihood, by Newton's method."""
    width = max(len(case.evidence.candidates) for case in cases)
    rows = np.zeros((len(cases), width, len(FEATURES)))
    present, right = np.zeros(rows.shape[:2]), np.zeros(rows.shape[:2])
    for number, case in enumerate(cases):
        if count := len(case.evidence.candidates):
            rows[number, :count] = calibration.features(case.evidence)
            present[number, :count] = 1
            right[number, :count] = [c.name == case.query.skill for c in case.evidence.candidates]
    weights = np.array([[1 if case.condition == WHOLE else VARIANT_WEIGHT] for case in cases])
    coefficients = np.zeros(len(FEATURES))
    for _ in range(100):
        odds = np.exp(rows @ coefficients) * present
        chances = odds / (1 + odds.sum(axis=1, keepdims=True))
        gradient = np.einsum("qc,qcf->f", (right - chances) * weights, rows) - RIDGE * coefficients
        means = np.einsum("qc,qcf->qf", chances, rows)
        curvature = np.einsum("qc,qcf,qcg->fg", chances * weights, rows, rows, optimize=True)
        curvature += RIDGE * np.eye(len(FEATURES)) - (means * weights).T @ means
        step = np.linalg.solve(curvature, gradient)
        coefficients += step / max(1, np.abs(step).max())  # a full first step overshoots
        if np.abs(step).max() < 1e-4:
            break
    return [round(float(value), 2) for value in coefficients]


def cross_validate(
    cases: Sequence[Case], group: Callable[[Case], object], shipped: Calibration
) -> list[Outcome]:
    """Each case's outcome, under coefficients fitted without its group."""
    fits = {
        left_out: Calibration(
            fit([case for case in cases if group(case) != left_out]),
            shipped.inline_from,
            shipped.hint_from,
        )
        for left_out in set(map(group, cases))
    }
    return [(case.query.skill, decide(case.evidence, fits[group(case)])) for case in cases]


def main() -> None:
    arguments = parse_arguments(__doc__)
    benchmarks = [read_benchmark(arguments.path / name) for name in arguments.sets]
    cases = [case for benchmark in benchmarks for case in make_cases(benchmark, arguments.model)]
    if TOOL_SET not in arguments.sets and (arguments.path / TOOL_SET).is_dir():
        tools = read_benchmark(arguments.path / TOOL_SET)
        cases += judge(TOOL_SET, tools, build_index(tools.skills, arguments.model))
    shipped = calibration.WITH_EMBEDDINGS if arguments.model else calibration.WORDS_ONLY
    fitted = zip(FEATURES, fit(cases), shipped.coefficients, strict=True)
    print_table(["feature", "fitted", "shipped"], [list(map(str, row)) for row in fitted])

    groupings: dict[str, Callable[[Case], object]] = {"skills": lambda case: case.fold}
    if len(benchmarks) > 1:
        groupings["sets"] = lambda case: case.source
    results: dict[str, list[Outcome]] = {}
    for across, group in groupings.items():
        for case, outcome in zip(cases, cross_validate(cases, group, shipped), strict=True):
            results.setdefault(f"{case.condition}, across {across}", []).append(outcome)
    if len(benchmarks) > 1 and not arguments.model:  # embedding 5,000 fillers takes too long
        for benchmark, other in zip(benchmarks, [*benchmarks[1:], benchmarks[0]], strict=True):
            for case in padded_cases(benchmark, other.skills):
                outcome = (case.query.skill, decide(case.evidence, shipped))
                results.setdefault(case.condition, []).append(outcome)
    print_table(["condition", *COLUMNS], [[name, *figures(run)] for name, run in results.items()])


if __name__ == "__main__":
    main()
