"""Fit the router's calibration, and test it on each source of skills with that source left out.

python bench/fit_router.py PATH [--model M]

PATH is as for routing.py. Needs numpy. The coefficients go in src/whyload/router/calibration.py.
Only they are fitted without the source: the features and thresholds were chosen on all of PATH.
"""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from routing import (
    COLUMNS,
    TOOL_SET,
    Benchmark,
    Outcome,
    Query,
    Skill,
    figures,
    parse_arguments,
    print_table,
    read_benchmark,
    read_project,
)

from whyload.router import Index, build_index, calibration
from whyload.router.calibration import FEATURES, Calibration
from whyload.router.decision import decide
from whyload.router.scoring import Evidence

RIDGE = 0.3
WHOLE = "whole catalogs"
VARIANT_WEIGHT = 0.2  # of a query on a derived catalog, against 1 on a whole one
SAMPLES = {3: 30, 15: 6}  # how many catalogs of each size to draw from a set
TERSE_WORDS = 20
PADDED_SIZE = 5000
SWEEP = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.78, 0.8, 0.82, 0.85, 0.9)


class Case(NamedTuple):
    condition: str
    source: str
    query: Query
    evidence: Evidence


def make_cases(benchmark: Benchmark, model: str | None) -> Iterator[Case]:
    """The set as it is, then with terse skills and cut down to small catalogs."""
    whole = build_index(benchmark.skills, model)
    if benchmark.name == TOOL_SET:
        yield from judge("chat plugins", benchmark, whole)
        return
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
    others = [query._replace(skill=None) for query in benchmark.queries if query.skill not in names]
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
    return judge(f"{benchmark.name} padded to {PADDED_SIZE:,}", benchmark, build_index(skills))


class Table(NamedTuple):
    """The cases as arrays, with a row for each case and a column for each eligible candidate."""

    features: NDArray[np.float64]
    present: NDArray[np.float64]
    right: NDArray[np.float64]
    weights: NDArray[np.float64]


def tabulate(cases: Sequence[Case]) -> Table:
    width = max(len(case.evidence.candidates) for case in cases)
    rows = np.zeros((len(cases), width, len(FEATURES)))
    present, right = np.zeros(rows.shape[:2]), np.zeros(rows.shape[:2])
    for number, (_, _, query, evidence) in enumerate(cases):
        if count := len(candidates := evidence.candidates):
            rows[number, :count] = calibration.features(evidence)
            present[number, :count] = [calibration.is_eligible(evidence, c) for c in candidates]
            right[number, :count] = [candidate.name == query.skill for candidate in candidates]
    weights = [
        [1 if c.condition == WHOLE and not c.query.is_everyday else VARIANT_WEIGHT] for c in cases
    ]
    return Table(rows, present, right * present, np.array(weights))


def fit(table: Table) -> list[float]:
    """Maximise the conditional logit's likelihood, by Newton's method."""
    rows, present, right, weights = table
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


def print_figures(title: str, runs: dict[str, list[Outcome]]) -> None:
    print_table([title, *COLUMNS], [[name, *figures(run)] for name, run in runs.items()])


def main() -> None:
    arguments = parse_arguments(__doc__)
    benchmarks = [read_benchmark(arguments.path / name, "dev") for name in arguments.sets]
    cases = [case for benchmark in benchmarks for case in make_cases(benchmark, arguments.model)]
    project = read_project("dev")
    cases += judge(project.name, project, build_index(project.skills, arguments.model))
    table = tabulate(cases)
    shipped = calibration.WITH_EMBEDDINGS if arguments.model else calibration.WORDS_ONLY
    fitted = zip(FEATURES, fit(table), shipped.coefficients, strict=True)
    print_table(["feature", "fitted", "shipped"], [list(map(str, row)) for row in fitted])

    sources = np.array([[case.source] for case in cases])
    fits = {
        source: fit(table._replace(weights=table.weights * (sources != source)))
        for source in {case.source for case in cases}
    }

    def left_out(case: Case, inline_from: float, hint_from: float) -> Outcome:
        without_source = Calibration(fits[case.source], inline_from, hint_from)
        return case.query, decide(case.evidence, without_source)

    skill_sets = [benchmark for benchmark in benchmarks if benchmark.name != TOOL_SET]
    if len(skill_sets) > 1 and not arguments.model:  # embedding 5,000 fillers takes too long
        largest, other, *_ = sorted(skill_sets, key=lambda benchmark: -len(benchmark.queries))
        cases += padded_cases(largest, other.skills)
    by_source: dict[str, list[Outcome]] = {}
    by_condition: dict[str, list[Outcome]] = {}
    for case in cases:
        outcome = left_out(case, shipped.inline_from, shipped.hint_from)
        by_condition.setdefault(case.condition, []).append(outcome)
        if case.condition == WHOLE:
            by_source.setdefault(case.source, []).append(outcome)
    print_figures("source left out", by_source)
    print_figures("condition", by_condition)
    whole = [case for case in cases if case.condition == WHOLE]
    sweep = {str(level): [left_out(case, level, level) for case in whole] for level in SWEEP}
    print_figures("both thresholds", sweep)


if __name__ == "__main__":
    main()
