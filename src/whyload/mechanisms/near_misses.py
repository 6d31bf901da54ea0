"""Files and settings that are nearly what a harness looks for."""

from collections.abc import Iterable, Iterator

from whyload import paths
from whyload.formats.frontmatter import BOM
from whyload.mechanisms import locations
from whyload.mechanisms.base import Mechanism
from whyload.model import Candidate, Code, Fact, Item, Kind, Problem
from whyload.runs.run import Run

Stray = tuple[Item, Problem]
_FOR_SKILL_FILE = (
    "skill.json",
    "skill.yaml",
    "skill.yml",
    "skill.txt",
    "instructions.md",
    "prompt.md",
)


class NearMisses(Mechanism):
    """The survey finds the project's near misses. This finds those in personal folders."""

    def send(self) -> None:
        """Call it once all that does load has been decided: a stray may have loaded another way."""
        if len(self.run.kinds) == len(Kind):
            reject_undecided(self.run, self.strays())
            if skills := self.harness.skills:
                for root in locations.spots(self.run, skills.roots):
                    reject_undecided(
                        self.run, skills_in_other_form(self.run, root.path, skills.fact)
                    )

    def strays(self) -> Iterable[Stray]:
        if not (skills := self.harness.skills):
            return ()
        roots = locations.spots(
            self.run, (one for one in skills.roots if not one.anchor.in_project)
        )
        return (
            stray for root in roots for stray in misnamed_skills(self.run, root.path, skills.fact)
        )

    def why_unread(self, candidate: Candidate) -> Problem | None:
        """Say why the harness never looks at a file, where its places alone would mislead."""
        return None


def reject_undecided(run: Run, strays: Iterable[Stray]) -> None:
    for item, problem in strays:
        if not run.ledger.at(item.path):
            run.reject(item, problem)


def misnamed_skills(run: Run, root: str, fact: Fact) -> Iterator[Stray]:
    """Yield the files in a skills folder, or one level down, that lack only the name SKILL.md."""

    def stray(path: str, folder: str) -> Stray:
        reason = "only a file named exactly SKILL.md is a skill"
        fix = f"move it to {run.show(folder)}/SKILL.md"
        problem = Problem(Code.MISPLACED, reason, fix, fact=fact)
        return Item(path, Kind.SKILL, paths.name(folder)), problem

    for name in run.tree.listing(root):
        path = paths.child(root, name)
        if name.endswith(".md") and name != "SKILL.md" and has_header(run, path):
            yield stray(path, path.removesuffix(".md"))
        elif "SKILL.md" not in (inside := run.tree.listing(path)):
            near = (one for one in inside if one.lower() in ("skill.md", "skills.md"))
            yield from (stray(paths.child(path, one), path) for one in near)


def skills_in_other_form(run: Run, root: str, fact: Fact) -> Iterator[Stray]:
    """Yield the files of a folder that is meant as a skill and has no SKILL.md.

    Shared notes are none.
    """
    for name in run.tree.listing(root):
        folder = paths.child(root, name)
        inside = run.tree.listing(folder)
        if name.startswith((".", "_")) or any(one.lower() == "skill.md" for one in inside):
            continue
        reason = f"{run.show(folder)}/ has no SKILL.md, and no other file makes a skill"
        fix = f"put its text in {run.show(folder)}/SKILL.md, below a `name` and a `description`"
        for one in (one for one in inside if one.lower() in _FOR_SKILL_FILE):
            item = Item(paths.child(folder, one), Kind.SKILL, name)
            yield item, Problem(Code.MISPLACED, reason, fix, fact=fact)


def has_header(run: Run, path: str) -> bool:
    """Say whether a file opens like a skill or an agent, and not like a note."""
    return (run.tree.text(path) or "").removeprefix(BOM).startswith("---")


def is_prose(path: str) -> bool:
    """Markdown that may be meant for the model."""
    return path.endswith(".md") and paths.name(path).lower() != "readme.md"
