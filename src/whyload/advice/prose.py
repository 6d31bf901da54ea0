"""What a section's words do: forbid, direct, give steps or commands. English only."""

import re
import unicodedata
from collections.abc import Sequence

from msgspec import Struct

from whyload.advice.sections import blocks_of
from whyload.formats.outline import prose_lines, without_comments
from whyload.regexes import regex
from whyload.wording import clip, series

IMPERATIVES = (
    "use|keep|add|write|put|place|name|follow|include|update|run|make|check|create|call|set|pass"
    "|return|import|define|wrap|handle|treat|verify|test|read|ask|document|remove|delete|store"
    "|leave|let|give|start|stop|mark|register|validate|log|throw|raise|match|reuse|extend|edit"
    "|commit|push|implement|invoke|load|report|review|confirm|consider|remember|regenerate|bump"
    "|open|copy|install|tag|merge|publish|deploy|wait|build|choose|pick|switch|restart|rename|carry|go"
    "|send|click|press|fill|list|find|look|pull|download|generate|apply|change|move|select|bring"
)
_LONGEST_SLUG, _LONGEST_CLAUSE, _MOST_TOPICS = 40, 120, 8
_ORDER = regex(rf"(?:[^,:]{{1,60}}[,:] )?(?:{IMPERATIVES})\b", re.IGNORECASE)
_NAME = regex(r"\b[a-z]+,? ([A-Z][a-z]+(?: [A-Z][a-z]+){0,3})\b")
_ENOUGH_TEXT = 8000
_TAKES_THE = regex(
    r"(?!(?:the|an?|our|how|\w+ing)\b).*\b(?:process|structure|schema|architecture|system|workflow"
    r"|reference|pipeline|layout|api|cli|guide|model|flow|format|server|dashboard|catalog(?:ue)?"
    r"|lifecycle|map|layer|engine|tree|quickstart|roadmap|changelog|glossary|overview|database"
    r"|backend|frontend|procedure|runbook|docs|documentation)$",
    re.IGNORECASE,
)
_LINK = regex(r"\[([^\[\]\n]*)\]\([^()\n]*\)")
_SENTENCE_END = regex(r"(?<!e\.g\.)(?<!i\.e\.)(?<=[.!?])\s+(?=[A-Z`])")
_STEP_TITLE = regex(r"(?:step|phase|stage) \d+", re.IGNORECASE)
_NUMBER = regex(r"\d+(?:\.\d+)*[.):] |\d+(?:\.\d+)+ ")
_SHELLS = {"", "sh", "bash", "zsh", "shell", "console", "powershell", "pwsh", "ps1", "cmd", "bat"}

_FORBIDS = regex(
    r"\b(?:never|do not|don't|dont|(?:must|should|shall|may) not|mustn't|shouldn't|avoid"
    r"|(?:you|we) (?:cannot|can't)|forbidden|prohibited|banned|disallowed|off[- ]limits"
    r"|not (?:allowed|permitted)|refrain|under no circumstances|on no account|don'ts"
    r"|without (?:\w+ ){0,2}(?:approval|permission|asking|confirmation)"
    r"|use (?:\S+ ){0,2}\S+, not)\b"
    r"|(?:^|[.:;!] )[-+\d. ]{0,12}no (?!need\b)\w|[\u274c\u26d4\U0001f6ab]",
    re.MULTILINE,
)
# The same words where they describe, as in "tests that don't pass", and forbid nothing.
_DESCRIBES = regex(
    r"\b(?:that|which|who|they|(?:if|when|unless) (?:you|we))\s+(?:do not|don't|cannot|can't)\b"
    r"|\b(?:that|which) (?:are|have)(?: [\w-]+){1,3} (?:and|but) (?:do not|don't)\b"
    r"|\b(?:do not|don't) (?:need|have to)\b|\bto avoid\b"
)
_DIRECTS = regex(
    r"\b(?:must|should|always|never|prefer|avoid|do not|don't|ensure|make sure)\b"
    r"|(?:^|[,:;] )(?:use|keep|add|write|put|place|name|follow|include|update|run|copy|make)\b",
    re.IGNORECASE,
)


class Prose(Struct, frozen=True):
    """A section's body, taken apart. Emphasis is gone, and backticks are kept."""

    paragraphs: tuple[str, ...]  # list items and table cells too
    subtitles: tuple[str, ...]
    commands: tuple[str, ...]  # fenced blocks of shell
    steps: int
    ordering_steps: int  # those that tell the reader what to do, and not what the code does

    @property
    def text(self) -> str:
        return "\n".join(self.paragraphs)

    @property
    def opening(self) -> str:
        """Return the first sentence."""
        return _SENTENCE_END.split(self.paragraphs[0])[0] if self.paragraphs else ""

    @property
    def directive_share(self) -> float:
        """Return the share that tells the reader what to do, as opposed to what is where."""
        directing = sum(bool(_DIRECTS.search(paragraph)) for paragraph in self.paragraphs)
        return directing / max(1, len(self.paragraphs))


def read(text: str) -> Prose:
    paragraphs, subtitles, commands, steps = [], [], [], []
    tokens = blocks_of(text)
    for index, token in enumerate(tokens):
        if token.type == "fence" and token.info.strip().lower() in _SHELLS:
            commands.append(token.content)
        elif token.type == "list_item_open" and token.info.isdigit():
            steps.append(plain(tokens[min(index + 2, len(tokens) - 1)].content))
        elif token.type == "inline" and tokens[index - 1].type != "heading_open":
            paragraphs.append(plain(token.content))
        elif token.type == "inline" and index > 1:
            subtitles.append(plain(token.content))
    steps += map(topic, filter(is_step, subtitles))
    orders = sum(bool(_ORDER.match(step)) for step in steps)
    said = tuple(filter(None, paragraphs))
    return Prose(said, tuple(subtitles), tuple(commands), len(steps), orders)


def plain(markdown: str) -> str:
    """Put the text on one line, without comments, link targets and bold."""
    text = _LINK.sub(r"\1", without_comments(markdown)).replace("\u2019", "'")
    parts = text.split("`")
    parts[::2] = [re.sub(r"(?<!/)\*\*(?!/)", "", part) for part in parts[::2]]
    return " ".join("`".join(parts).split())


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+[#+]*", text.lower())


def is_step(title: str) -> bool:
    return bool(_STEP_TITLE.match(plain(title)) or _NUMBER.match(plain(title)))


def is_named_step(title: str) -> bool:
    """A bare number may be a chapter's, but "Step 2" is always part of something."""
    return bool(_STEP_TITLE.match(plain(title)))


def topic(title: str) -> str:
    """Strip a heading of its number and leading emoji."""
    text = re.sub(r"^[^\w`/*.$\"']+", "", plain(title))
    return text[number.end() :] if (number := _NUMBER.match(text)) else text


def is_prohibition(text: str) -> bool:
    """Say whether `text` forbids anything, in a code comment too. In doubt, it does."""
    bare = re.sub(r"[*_`>#]", "", text.lower().replace("\u2019", "'"))
    bare = re.sub(r"[ \t\r]+", " ", bare)
    # A line end may be a wrap in mid-sentence, or the start of a list item.
    forms = (bare, " ".join(bare.split()))
    return any(_FORBIDS.search(_DESCRIBES.sub("", form)) for form in forms)


def slug(title: str) -> str:
    """Make a name that is valid for a skill and for a file on every platform."""
    letters = unicodedata.normalize("NFKD", topic(title).replace("'", ""))
    unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
    spelt = re.sub(r"\b([cf])#", r"\1sharp", unaccented.lower().replace("c++", "cpp"))
    joined = "-".join(re.findall(r"[a-z0-9]+", spelt))
    if len(joined) > _LONGEST_SLUG:
        joined = joined[: _LONGEST_SLUG + 1].rpartition("-")[0] or joined[:_LONGEST_SLUG]
    return joined or "section"


def clause(text: str) -> str:
    return clip(plain(text).replace("`", ""), _LONGEST_CLAUSE).rstrip(".:")


def subject_of(title: str, text: str = "") -> str:
    """Word a heading as it would stand in a sentence, without what it adds in brackets."""
    short = clause(re.split(r" ?\(| [-\u2013\u2014] ", topic(title))[0]).rstrip("?!")
    short = re.sub(
        r"\s*[\u2190-\u2bff\U0001f000-\U0001faff].*", "", short
    )  # a badge, as in "✨ NEW"
    label, _, rest = short.partition(": ")
    # What counts follows the colon in "Method 2: by hand", and precedes it in "Order flow: how".
    return as_phrase(rest if rest and re.fullmatch(r"\S+( \d+)?", label) else label, text)


def with_article(phrase: str) -> str:
    return f"the {phrase}" if _TAKES_THE.match(phrase) else phrase


def topics(titles: Sequence[str], text: str) -> str:
    """List what the headings of `text` name."""
    named = [title for title in dict.fromkeys(titles) if not is_step(title)]
    shown = [with_article(subject_of(title, text)) for title in named[:_MOST_TOPICS]]
    shown = [*filter(None, shown), *(["more"] if named[_MOST_TOPICS:] else [])]
    return series(shown, most=len(shown)) if shown else ""


def coverage(subtitles: Sequence[str], text: str) -> str:
    """Write a further sentence that lists a text's topics, if it has several."""
    listed = topics(subtitles, text) if len(subtitles) > 1 else ""
    return listed and f" It covers {listed}."


def as_phrase(title: str, text: str = "") -> str:
    """Lower a heading's capitals, but for the words that `text` writes as names."""
    is_shouted = title.isupper() and len(title) > len("README")
    found = (title.title() if is_shouted else title).split()
    # In a heading that is not in title case, a later capital marks a name.
    is_sentence = any(word.islower() and len(word) > len("with") for word in found)
    names = _names_in(text, title) if text and not is_sentence else set()
    return " ".join(
        word if (is_sentence and index) or word in names else lower_first(word)
        for index, word in enumerate(found)
    )


def _names_in(text: str, title: str) -> set[str]:
    """Find the words of `title` that `text` writes with a capital in mid-sentence."""
    lines = (line for _, line in prose_lines(text[:_ENOUGH_TEXT]) if not line.startswith("#"))
    prose = re.sub(r"`[^`\n]*`|\*\*[^*\n]*\*\*", "`", "\n".join(lines))
    found = {name for name in _NAME.findall(prose) if name.lower() in title.lower()}
    found |= {name.split()[0] for name in _NAME.findall(prose)}
    return {word for name in found if f" {name.lower()} " not in prose for word in name.split()}


def lower_first(text: str) -> str:
    """Lower the first letter, unless the word is a name such as GitHub or API."""
    first = text.partition(" ")[0]
    return first.lower() + text[len(first) :] if first.istitle() else text
