"""Collect the texts that a budget counts, with their imports and required reading."""

from collections.abc import Iterator, Mapping

from whyload import paths
from whyload.checks.audit import Audit
from whyload.engine.pointers import Style, is_mandatory, pointed_at
from whyload.formats.outline import marked_blocks
from whyload.model import TEXT_KINDS, Item, Kind, Load, Part, Scenario, Step, StepKind, Tier, Trace

Texts = dict[str, str]  # by file

_WORST_FILES_TRACED = 3


def with_required(audit: Audit, texts: Texts, *, imports: bool = False) -> Texts:
    """Add the files that `texts` say must be read, to any depth. `imports` adds `@path`s."""
    result, queue = dict(texts), list(texts)
    known = {audit.real(path) for path in texts}
    while queue:
        for target, pointer in pointed_at(audit.tree, queue.pop(), audit.env.root):
            is_required = is_mandatory(pointer) or (imports and pointer.style is Style.AT)
            if is_required and audit.real(target) not in known:
                known.add(audit.real(target))
                result[target] = audit.text(target)
                queue.append(target)
    return result


def of_loads(audit: Audit, loads: list[Load]) -> Texts:
    sent: Texts = {}
    listed: Texts = {}
    for load in (load for load in loads if load.kind is not Kind.MCP):
        texts = sent if load.part is Part.TEXT else listed
        for piece in load.pieces:
            texts[piece.path] = _joined(texts.get(piece.path), piece.text)
    closure = with_required(audit, sent)
    return closure | {path: _joined(closure.get(path), text) for path, text in listed.items()}


def of_servers(audit: Audit, trace: Trace, tier: Tier = Tier.ALWAYS) -> dict[Item, int]:
    """Count the tokens of each measured server in a tier, since their text is not known."""
    if tier is not Tier.ALWAYS:
        later = (d for d in trace.decisions if d.tier is tier and d.unquoted_tokens and not d.via)
        return {Item(d.path, d.kind, d.name): d.unquoted_tokens for d in later}
    loads = [load for load in trace.first_request if load.kind is Kind.MCP]
    counts = audit.workspace.counter.count_all(load.text for load in loads)
    return {
        Item(load.path, load.kind, load.name): count + load.unquoted_tokens
        for load, count in zip(loads, counts, strict=True)
    }


def _joined(first: str | None, second: str) -> str:
    return f"{first.rstrip()}\n{second}" if first else second


def of_tier(audit: Audit, trace: Trace, tier: Tier) -> Texts:
    if tier is Tier.ALWAYS:
        return of_loads(audit, trace.first_request)
    texts = {
        d.path: d.text
        for d in trace.decisions
        if d.tier is tier and d.text and not d.via and d.kind is not Kind.RESOURCE
        if audit.is_own(d.path)
    }
    return with_required(audit, texts)


def of_bootstrap(audit: Audit, trace: Trace) -> Texts:
    """Give the project's instructions in the first request, without listings."""
    loads = [x for x in trace.first_request if x.part is Part.TEXT and x.kind in TEXT_KINDS]
    return of_loads(audit, [load for load in loads if audit.is_in_project(load.path)])


def root_files(audit: Audit) -> Iterator[tuple[str, Texts]]:
    """Yield each instruction file of the project root, with what it imports."""
    for path, readers in audit.reachable(Kind.INSTRUCTION):
        candidate = audit.candidates.get(path)
        if candidate and candidate.owner == audit.env.root:
            imports = any(audit.harnesses[harness].expands_imports for harness in readers)
            yield path, with_required(audit, {path: audit.text(path)}, imports=imports)


def managed_blocks(audit: Audit) -> Iterator[tuple[str, int, str]]:
    for path, _ in audit.reachable(*TEXT_KINDS):
        for block in marked_blocks(audit.text(path)):
            yield path, block.first_line, block.text.strip()


def worst_files(
    audit: Audit, trace: Trace, sizes: Mapping[str, int]
) -> Iterator[tuple[str, Texts]]:
    """Yield the files whose touch brings the most, each with all that the request then holds.

    `sizes` weighs the scoped files. Their sum picks the files, and a real trace gives the answer.
    """
    weights: dict[str, int] = {}
    by_folder: dict[str, int] = {}
    for decision in trace.decisions:
        size = 0 if decision.via else sizes.get(decision.path, 0)
        if size and decision.scope:
            for file in audit.files.in_scope(decision.scope):
                weights[file] = weights.get(file, 0) + size
        elif size and decision.folder:
            by_folder[decision.folder] = by_folder.get(decision.folder, 0) + size
    inherited = {
        folder: sum(by_folder.get(above, 0) for above in paths.upward(folder, audit.env.root))
        for folder in audit.workspace.survey.workable
    }
    heaviest = {
        weights.get(file, 0) + inherited[paths.parent(file)]: file
        for file in sorted(audit.files.files, reverse=True)
        if file not in audit.candidates
    }
    for weight in sorted(heaviest, reverse=True)[:_WORST_FILES_TRACED]:
        steps = tuple(Step(kind, heaviest[weight]) for kind in (StepKind.READ, StepKind.EDIT))
        scenario = Scenario(steps=steps, model=audit.scenario.model)
        touched = audit.workspace.trace(audit.harnesses[trace.harness], scenario, counted=False)
        yield heaviest[weight], of_loads(audit, list(touched.loads))
