"""Recognize text that is looked up now and then, and say when it is worth reading."""

import re
from collections.abc import Sequence
from enum import Enum

from whyload.advice.makeup import CHECKS, Makeup, Stuff
from whyload.advice.prose import coverage, subject_of, topic, topics, with_article, words
from whyload.advice.sections import Section, joins_neighbours
from whyload.advice.tasks import OCCASIONAL
from whyload.formats.outline import prose_lines
from whyload.regexes import regex

_MOST_KEPT_SHARE, _CLEAN_SHARE, _FEW_RULES = 0.35, 0.18, 3
_SMALL, _LONG = 400, 8000  # characters


class Genre(Enum):
    """Each value is the evidence for a move."""

    LAYOUT = "it is a catalogue of files and folders"
    TROUBLE = "it is for when something has gone wrong"
    HISTORY = "it is history or plans"
    GUIDE = "it is a guide to one task"
    REFERENCE = "it is reference material"
    DESCRIPTION = "it describes one part of the project in detail"
    OTHER = "most of it is not rules"  # moved only to make room below a harness's cut


def _any_of(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


# Such a section says how to work, or what the agent has at hand, whatever its wording.
_STANDING = _any_of(
    r"rules?|conventions?|guidelines?|guidance|style|principles?|standards?|polic(?:y|ies)"
    r"|important|critical|mandatory|required|essential|practices|patterns?|anti-patterns?"
    r"|checklists?|gotchas?|pitfalls?|caveats?|constraints?|invariants?|philosophy|agreements?"
    r"|boundaries|guardrails?|safety|security|commits?|pull requests?|prs?|reviews?|reviewing"
    r"|instructions|reminders?|expectations|naming|quality|definition of done|do's|don'ts"
    r"|when to|must|never|always|persona(?:lity)?|role|tone|etiquette|communication|protocol$"
    r"|thinking|mindset"
    r"|(?:available|using|project) (?:skills|(?:sub-?)?agents)|skills? (?:activation|routing|index)"
)
# "Important configuration" is a list to look things up in, where "Important notes" are rules.
_STRESSED_LIST = regex(
    r"(?i)^(?:important|essential|required) (?=(?:configuration|(?:environment|env) var\w+)$)"
)
_RULES = _any_of(r"rules?|conventions?|guidelines?|style|principles?|standards?|practices|naming")
_THE_HEART = _any_of(r"main|core|key")  # most tasks touch it
SIGNATURE = regex(r"`?(?:[\w.]+\(|(?:GET|POST|PUT|PATCH|DELETE) |\w+[_.]\w+`?$)")
_EVERYDAY = regex(
    r"^(?:project |repo(?:sitory)? )?(?:overview|summary|context|purpose|introduction|about)$"
    r"|\bquick reference\b|\bstack\b|^(?:test(?:s|ing)?|build(?:ing)?|development|workflows?)$"
    r"|\b(?:common|key|useful|dev|development|build|test|testing|quick|daily) (?:\w+ )?commands\b"
    r"|\b(?:dev|development|testing) (?:loop|notes)\b|^(?:writing|running) tests\b"
    r"|\bwhat (?:this|is)\b|\berror handling\b",
    re.IGNORECASE,
)
_GENRES = {
    Genre.TROUBLE: _any_of(
        r"troubleshoot\w*|(?:common|known) (?:issues|problems|errors)|faq|debugging"
    ),
    Genre.HISTORY: _any_of(
        r"^change ?log$|(?:version|release|project) history|roadmap|recent (?:changes|updates)"
        r"|achievements|(?:latest|recent) (?:\w+ )?(?:updates?|fixes|solutions|improvements)"
        r"|release notes$|what's new|future (?:work|plans|\w+ments)|completed \w+"
    ),
    Genre.LAYOUT: _any_of(
        r"(?:director(?:y|ies)|folders?|files?|project|repo|repository|codebase|code|source"
        r"|packages?|monorepo|workspace|modules?) (?:structure|layout|map|tree|organi[sz]ation)"
        r"|(?:key|core|main) (?:files|directories|modules)|^layout|^structure"
    ),
    Genre.GUIDE: _any_of(
        r"quick ?start|getting started|install(?:ation|ing)?|set ?up|tutorials?|walkthrough"
        r"|examples?|usage|how to|recipes|cookbook|going to production"
    ),
    Genre.REFERENCE: _any_of(
        r"apis?|references?|endpoints?|routes|schemas?|parameters|options|flags|variables|env vars"
        r"|configuration|settings|cli|commands|tools|catalog(?:ue)?|glossary|data models?|tables"
        r"|capabilities|features|formats?|events|integrations?|providers|appendix"
    ),
}
# The most of a section that may tell the reader what to do. A guide does nothing else.
_MOST_DIRECTION = {Genre.TROUBLE: 1, Genre.GUIDE: 1, Genre.OTHER: 0.3, Genre.DESCRIPTION: 0.12}
_USUAL_DIRECTION = 0.2
_BY_TOPIC = (Genre.REFERENCE, Genre.DESCRIPTION, Genre.GUIDE, Genre.OTHER)
_GENERIC = {
    *("and", "the", "for", "with", "of", "in", "to", "a", "an", "on", "new", "key", "core"),
    *("overview", "project", "system", "notes", "guide", "development", "adding", "common"),
}


def genre_of(
    section: Section, makeup: Makeup, above: Sequence[Section], below: Sequence[Section]
) -> Genre | None:
    """Say what kind of text a section is, or give None if it has to be in every request.

    `above` are the sections that hold it, without the file's title. `below` are those in it.
    """
    title = topic(section.title)
    if _is_standing(title) or _is_an_index(section) or is_everyday(section):
        return None
    if not can_leave(section, makeup, below):
        return None
    shares = makeup.shares(section)
    genre = _genre(title, shares)
    is_named = OCCASIONAL.search(title) or (genre is Genre.REFERENCE and names_a_manual(title))
    stands_apart = is_named or genre in (Genre.TROUBLE, Genre.LAYOUT, Genre.HISTORY)
    if above and genre is Genre.DESCRIPTION and _THE_HEART.match(title):
        genre = Genre.OTHER
    if any(_is_standing(topic(outer.title)) for outer in above) and not stands_apart:
        return None
    directs = shares[Stuff.DIRECTION]
    options = (genre, Genre.OTHER) if _leaves_cleanly(section, makeup, genre) else (Genre.OTHER,)
    return next((g for g in options if directs <= _MOST_DIRECTION.get(g, _USUAL_DIRECTION)), None)


def _leaves_cleanly(section: Section, makeup: Makeup, genre: Genre) -> bool:
    """Whether what stays behind is a few plain rules, and not shreds of the text."""
    rules, size = makeup.rules_in(section), len(section.text)
    is_manual = genre is Genre.REFERENCE and size > _LONG
    if genre is Genre.LAYOUT and rules:
        return False  # a map with warnings in it, of which only the warnings would be left
    if not is_manual and not all(rule.is_order for rule in rules):
        return False
    kept = makeup.size_of(makeup.lines_to_keep(section) or [])
    return len(rules) <= _FEW_RULES + 2 * size // _LONG and kept <= _CLEAN_SHARE * size


def can_leave(section: Section, makeup: Makeup, below: Sequence[Section]) -> bool:
    """Whether it holds nothing that every task needs, but for rules that can stay behind."""
    size = len(section.text)
    if not makeup.is_english(section) or _holds_checks(section, makeup):
        return False
    if makeup.contrasts_in(section) > size // _LONG:
        return False
    kept = makeup.lines_to_keep(section)
    if kept is None or makeup.size_of(kept) > _MOST_KEPT_SHARE * size:
        return False
    return not any(_says_how_to_work(part, makeup) for part in below)


def _is_standing(title: str) -> bool:
    title = _STRESSED_LIST.sub("", title)
    is_routine = "workflow" in title.lower() and not OCCASIONAL.search(title)
    return is_routine or bool(_STANDING.search(title) or _EVERYDAY.search(title))


def _says_how_to_work(part: Section, makeup: Makeup) -> bool:
    """Among reference, a heading such as "Network & Security" only groups the entries."""
    found = _STANDING.search(topic(part.title))
    if not found or (len(part.text) < _SMALL and not _RULES.search(found[0])):
        return False
    return bool(_RULES.search(part.title)) or makeup.shares(part)[Stuff.ENTRY] < 0.6


def _genre(title: str, shares: dict[Stuff, float]) -> Genre:
    listed = shares[Stuff.TREE] + shares[Stuff.ENTRY]
    named = next((genre for genre, pattern in _GENRES.items() if pattern.search(title)), None)
    if named in (Genre.TROUBLE, Genre.HISTORY):
        return named
    if named is Genre.LAYOUT and listed + shares[Stuff.CODE] >= 0.6:
        return named
    # Examples in prose show how to behave.
    if re.search(r"(?i)\bexamples?\b", title) and shares[Stuff.CODE] < 0.5:
        return Genre.OTHER
    is_practical = shares[Stuff.CODE] + shares[Stuff.DIRECTION] >= 0.2
    if named is Genre.GUIDE or (OCCASIONAL.search(title) and is_practical):
        return Genre.GUIDE
    if named is Genre.REFERENCE and listed + shares[Stuff.CODE] >= 0.5:
        return named
    return Genre.REFERENCE if SIGNATURE.match(title) else Genre.DESCRIPTION


def is_everyday(section: Section) -> bool:
    """Whether it says how to word a commit, or sums up another text that has the details."""
    names_commits = re.search(r"(?i)conventional commit|`(?:feat|fix)(?:\(\w+\))?:", section.text)
    sums_up = re.search(
        r"(?i)\b(?:full|complete|detailed) \w+ (?:is )?in \S+\.md", section.text[:300]
    )
    return (
        bool(names_commits or sums_up) or section.text.count("](#") > 1 + len(section.text) // 1500
    )


def _is_an_index(section: Section) -> bool:
    """A list of pages to read is a set of pointers already."""
    lines = [line for _, line in prose_lines(section.text) if line.strip()]
    return sum(".md" in line for line in lines) > max(2, len(lines) / 3)


def _holds_checks(section: Section, makeup: Makeup) -> bool:
    """Say whether it is where the file says how to test and lint."""
    is_first = section.start <= makeup.first_check <= section.end
    return is_first or len(CHECKS.findall(section.text)) * 400 > max(len(section.text), 800)


def names_a_manual(title: str) -> bool:
    return bool(re.search(r"(?i)\b(?:docs?|documentation|manual|reference|api)\b", title))


def heading_subject(title: str) -> str:
    """Strip a heading of its number, and of what it adds in brackets or after a dash."""
    return re.split(r" ?\(| [-\u2013\u2014] ", topic(title))[0]


def shared_subject(titles: Sequence[str]) -> str | None:
    """Find a word that all the headings have, and that says what they are about."""
    others = [words(heading_subject(title)) for title in titles[1:]]
    own = (
        w for w in re.findall(r"\w{3,}", heading_subject(titles[0])) if w.lower() not in _GENERIC
    )
    return next((word for word in own if all(word.lower() in other for other in others)), None)


def when_to_read(genre: Genre, section: Section, parts: Sequence[Section]) -> str:
    """Write the sentence that stays behind, in which "it" stands for the link."""
    title = re.sub(r"(?i)(?<=\w) (?:reference|guide)$", "", heading_subject(section.title))
    subject = with_article(subject_of(title, section.text)) or "this project"
    titles = [part.title for part in parts]
    is_pasted = names_a_manual(section.title) and "reference" not in section.title.lower()
    if genre in _BY_TOPIC and not is_pasted and joins_neighbours(section):
        return f"Read it when you need details on {topics(titles, section.text)}."
    is_whole = re.search(r"architecture|design|components|modules|\b(?:main|core|key)\b", subject)
    is_a_part = genre is Genre.DESCRIPTION and not is_whole
    occasion = {
        Genre.LAYOUT: "when you need to find where something lives",
        Genre.TROUBLE: "when something fails or you need to debug",
        Genre.GUIDE: f"when a task involves {subject}",
    }.get(genre, f"when {'a task involves' if is_a_part else 'you need details on'} {subject}")
    if how := re.match(r"how (?:to|do i) (.+)", subject, re.IGNORECASE):
        occasion = f"when you need to {how[1]}"
    elif re.match(r"(?:add|creat|updat|releas|deploy|publish|upgrad|migrat)\w*ing\b", subject):
        occasion = f"before {subject}"
    return f"Read it {occasion}.{coverage(titles, section.text)}"
