"""The problems that a run words by itself, whichever harness it is of."""

from whyload import paths
from whyload.errors import LimitError
from whyload.model import Cause, Code, Environment, Fact, Item, Problem, Scenario, Scope
from whyload.tree import Tree
from whyload.wording import series


def waits_for_match(
    env: Environment, scenario: Scenario, item: Item, scope: Scope, fact: Fact | None
) -> Problem:
    touched = [env.display(step.target) for step in scenario.steps if step.touches_file]
    reason = f"it waits for a file that matches {series(scope.patterns, 'or', most=4)}"
    if touched:
        reason += f", and this run's work on {series(touched, most=3)} does not bring it"
    fix = "if that is not the scope you meant, change its patterns"
    return Problem(Code.WAITING, reason, fix, (Cause(item.path, scope.line),), fact)


def waits_below(
    env: Environment, scenario: Scenario, item: Item, folder: str, fact: Fact | None
) -> Problem:
    where = "in the project" if folder == env.root else f"under {env.display(folder)}/"
    reason = f"it waits for the agent to read a file {where}"
    inside = (s for s in scenario.steps if s.touches_file and s.target.startswith(folder + "/"))
    if change := next(inside, None):
        reason += f"; this run's {change.kind} there does not bring it"
    fix = "if it should apply to every task, move its text to a file that loads at launch"
    return Problem(Code.WAITING, reason, fix, (Cause(item.path),), fact)


def past_limit(path: str, error: LimitError) -> Problem:
    reason = f"{error}, so whyload cannot tell what the agent does with it"
    return Problem(Code.OVER_LIMIT, reason, "simplify it", (Cause(path, error.line),))


def garbling_of(text: str, fact: Fact | None) -> Problem | None:
    """UTF-16 read as UTF-8 is about half NULs, and binary data a good part."""
    if "\0" not in text or text.count("\0") + text.count("\ufffd") <= len(text) // 4:
        return None
    reason = "it is UTF-16 or binary: it is sent and paid for, but as unreadable text"
    return Problem(Code.ENCODING, reason, "save it as UTF-8", fact=fact)


def lost_characters(tree: Tree, path: str) -> Problem | None:
    """Return a file in an older encoding, such as Latin-1, arrives without its accents."""
    try:
        tree.read(path).decode()
    except OSError:
        return None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        reason = "it is not UTF-8, so characters such as accents arrive as \ufffd"
        return Problem(Code.ENCODING, reason, "save it as UTF-8", (Cause(path, line),))
    return None


def unreadable(tree: Tree, path: str, error: OSError) -> Problem:
    reason, fix = f"it cannot be read: {error.strerror}", "make it a readable file"
    if tree.is_link(path) and not tree.exists(path):
        target = tree.raw_target(tree.landing_place(path))
        reason, fix = f"{reason}; its target is {target!r}", "point it at a file that exists"
        if tree.is_file(paths.join(paths.parent(path), target.strip())):
            fix = f"link it to {target.strip()} again, without the white space"
    return Problem(Code.UNREADABLE, reason, fix)
