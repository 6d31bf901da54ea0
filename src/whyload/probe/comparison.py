"""What each request brought, by source file, beside what was predicted for it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import StrEnum
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from whyload.formats.tokens import TokenCounter
from whyload.mechanisms.shell_tool import named_in
from whyload.model import Code, Kind, Load, Part, Status, StepKind, Trace
from whyload.probe.expected import Expected, claim_all
from whyload.probe.installed import DEFAULT_PROMPT, Recording
from whyload.probe.matching import Haystack, Words, is_telling, words_of
from whyload.regexes import regex
from whyload.spec.driving import Block, Request
from whyload.wording import clip

_KEY = regex(r"""^\s*["']?[\w-]+["']?\s*[:=]\s""")  # before a value in frontmatter or settings
_NAME = regex(r"name\s*[:=]")
_ONLY_A_PATH = regex(r"\W*\S*[/.]\S*\w\W*")
_LETTERS_OF_A_LINE, _LETTERS_OF_A_WORD = 7, 16
_CUT_SLACK = 0.05  # where a cut falls depends on the length of the harness's own wrapper


class Verdict(StrEnum):
    AGREES = "agrees"
    MISSING = "missing"  # predicted, and it did not come
    SHORT = "short"  # less came than was predicted
    UNEXPECTED = "unexpected"  # it came, or more of it, and was not predicted
    VARIES = "varies"  # it differs, as a race or a command's output may

    @property
    def is_mismatch(self) -> bool:
        return self not in (Verdict.AGREES, Verdict.VARIES)


class Arrival(Struct, frozen=True, kw_only=True):
    step: int
    thread: str
    path: str
    kind: Kind | None = None
    name: str | None = None
    part: Part = Part.TEXT
    predicted: int
    observed: int
    verdict: Verdict
    cut: str | None = None  # why some of it is missing, where that was predicted
    detail: str | None = None  # the text that makes the difference


class Passage(Struct, frozen=True):
    """Text that is neither in a file nor in an empty project's request."""

    step: int
    thread: str
    tokens: int
    text: str


class Comparer:
    """`sources` holds the text of the copy's files, and `context` names those meant as context."""

    def __init__(
        self,
        prediction: Trace,
        sources: Mapping[str, str],
        context: Collection[str],
        own_text: str,
        added_tools: Sequence[str],
        counter: TokenCounter,
    ) -> None:
        self._prediction, self._sources, self._context = prediction, sources, context
        self._added_tools, self._counter = added_tools, counter
        self._own = {words_of(line) for line in own_text.split("\n")}
        self.arrivals: list[Arrival] = []
        self.unattributed: list[Passage] = []

    def compare(self, recording: Recording) -> None:
        for step, request in enumerate(recording.main):
            before = recording.main[step - 1].blocks if not self._is_fresh(step) else ()
            self._compare_request(step, "main", _new_lines(before, request))
            child = recording.children.get(step)
            self._compare_request(step, "child", _new_lines((), child) if child else [])

    def _is_fresh(self, step: int) -> bool:
        """After a compaction all of the request is compared, so that what it dropped shows."""
        return step == 0 or self._prediction.scenario.steps[step - 1].kind is StepKind.COMPACT

    def _compare_request(self, step: int, thread: str, lines: Sequence[str]) -> None:
        haystack = Haystack(line for line in lines if words_of(line) not in self._own)
        loads = [x for x in self._prediction.loads if (x.step, x.thread) == (step, thread)]
        if thread == "main" and self._is_fresh(step):
            loads = [replace(load, step=step) for load in self._prediction.held_after(step)]
        # Of a server only the names are known, which say nothing of its size.
        files = [load for load in loads if load.kind is not Kind.MCP]
        expected = [Expected(load, self._own, self._sources) for load in files]
        claim_all(haystack, expected)
        self.arrivals += map(self._judged, expected)
        self._claim_scenario(haystack, step)
        self.arrivals += self._unexpected(haystack, step, thread)
        for tool in self._added_tools:
            haystack.claim_whole(words_of(self._without_own_lines(tool)))
        passages = haystack.leftovers()
        counts = self._counter.count_all(passages)
        self.unattributed += [Passage(step, thread, *p) for p in zip(counts, passages, strict=True)]

    def _without_own_lines(self, text: str) -> str:
        """A line that the harness sends anyway says nothing about the file that also has it."""
        return "\n".join([line for line in text.split("\n") if words_of(line) not in self._own])

    def _judged(self, expected: Expected) -> Arrival:
        load, came, lost = expected.load, "\n".join(expected.came), "\n".join(expected.lost)
        cut, verdict = self._predicted_cut(load), Verdict.SHORT if came else Verdict.MISSING
        if expected.lost_share <= (_CUT_SLACK if cut else 0):
            verdict = Verdict.AGREES
        elif load.path in self._racing or (load.kind is Kind.HOOK and came):
            verdict = Verdict.VARIES
        return Arrival(
            step=load.step,
            thread=load.thread,
            path=load.path,
            kind=load.kind,
            name=load.name,
            part=load.part,
            predicted=load.tokens,
            observed=self._counter.count(came) if lost else load.tokens,
            verdict=verdict,
            cut=cut,
            detail=clip(lost, 200) if lost and came else None,
        )

    def _predicted_cut(self, load: Load) -> str | None:
        files, is_listing = {piece.path for piece in load.pieces}, load.part is Part.LISTING
        partial = (d for d in self._prediction.decisions if d.status is Status.PARTIAL)
        cuts = (d for d in partial if (d.code is Code.LISTING_CUT) == is_listing)
        return next((decision.reason for decision in cuts if decision.path in files), None)

    def _claim_scenario(self, haystack: Haystack, step: int) -> None:
        """The user's message and what the agent read are neither context nor a mystery."""
        if self._is_fresh(step):
            haystack.claim_whole(words_of(self._prediction.scenario.prompt or DEFAULT_PROMPT))
        for touched in self._touched(step):
            haystack.claim_parts(words_of(self._without_own_lines(self._sources.get(touched, ""))))

    def _touched(self, step: int) -> list[str]:
        env, scenario = self._prediction.environment, self._prediction.scenario
        if step and scenario.steps[step - 1].touches_file:
            return [scenario.steps[step - 1].target]
        return [one.path for one in named_in(env, scenario) if one.step == step and one.printed]

    def _unexpected(self, haystack: Haystack, step: int, thread: str) -> Iterator[Arrival]:
        for path, lines in self._telling_lines.items():
            claims = [
                (text, places)
                for (text, words), times in lines.items()
                for places in haystack.claim_each(words, times, as_line=not is_telling(words))
            ]
            # Any document may quote a line that the harness puts around other files.
            is_meant = path in self._context and path not in self._touched(step)
            if not claims or (not is_meant and 2 * len(claims) <= lines.total()):
                haystack.release(place for _, places in claims for place in places)
                continue
            text = "\n".join([text for text, _ in claims])
            yield Arrival(
                step=step,
                thread=thread,
                path=path,
                predicted=0,
                observed=self._counter.count(text),
                verdict=Verdict.VARIES if path in self._racing else Verdict.UNEXPECTED,
                detail=clip(text, 200),
            )

    @cached_property
    def _telling_lines(self) -> dict[str, Counter[tuple[str, Words]]]:
        """Each file's lines that could be told from chance, the likeliest files first."""
        # Names come in folder listings and tool schemas, whether or not their files do.
        names = {words_of(name) for name in re.split(r"[/\n]", "\n".join(self._sources))}
        names |= {words_of(decision.name or "") for decision in self._prediction.decisions}
        found = {}
        ranks = {
            path: (path not in self._racing, path not in self._context) for path in self._sources
        }
        for path in sorted(self._sources, key=lambda path: (ranks[path], path)):
            lines = (x for x in self._sources[path].split("\n") if not _NAME.match(x))
            texts = (_KEY.sub("", line, count=1) for line in lines)
            pairs = ((t, words_of(t)) for t in texts if not _ONLY_A_PATH.fullmatch(t[:300]))
            found[path] = Counter(
                (t, w) for t, w in pairs if _is_telling_alone(w) and w not in names
            )
        return found

    @cached_property
    def _racing(self) -> set[str]:
        trace = self._prediction
        problems = [(d.path, d.problem) for d in trace.decisions]
        problems += [(notice.path, notice.problem) for notice in trace.notices]
        races = [(path, p) for path, p in problems if p and p.code is Code.RACE]
        return {file for path, race in races for file in [path, *(c.path for c in race.causes)]}


def _is_telling_alone(words: Words) -> bool:
    """Enough to go by where it fills a line of the request."""
    return len("".join(words)) >= (_LETTERS_OF_A_LINE if len(words) > 1 else _LETTERS_OF_A_WORD)


def _new_lines(before: Sequence[Block], request: Request) -> list[str]:
    """Return what a request adds to the one before. Of a block that changed, only its new lines."""
    old, fresh = Counter(block.text for block in before), []
    for block in request.blocks:
        if old[block.text]:
            old[block.text] -= 1
        else:
            fresh += block.text.split("\n")
    replaced, lines = Counter(line for text in old.elements() for line in text.split("\n")), []
    for line in fresh:
        if replaced[line]:
            replaced[line] -= 1
        else:
            lines.append(line)
    return lines
