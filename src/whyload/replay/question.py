"""What to look for while the text goes by, since none of it is kept."""

import re

from whyload import paths
from whyload.errors import WhyloadError
from whyload.explain.sentences import holds, normalize
from whyload.regexes import regex
from whyload.spec.transcripts import Form

_LINE_NUMBERS = regex(r"(?m)^ *\d+(?:\t|→|: |\. )")
_PROSE = (".md", ".mdc", ".mdx", ".txt", ".rst")


class Question:
    def __init__(self, sentence: str, against: str | None = None) -> None:
        self.sentence, self.against = sentence, against
        self._wanted = normalize(sentence)
        if not self._wanted:
            raise WhyloadError("the sentence is empty", "quote a few words of the rule")
        # Normalizing is slow, and most text lacks even one word of the sentence.
        self._word = max(re.findall(r"[a-z0-9]+", sentence.lower()), key=len, default="")
        try:
            self._pattern = None if against is None else re.compile(against, re.MULTILINE)
        except (re.error, OverflowError, RecursionError) as error:
            hint = "put a backslash before each of ( ) [ ] { } * + ? that stands for itself"
            raise WhyloadError(f"--against is not a regular expression: {error}", hint) from error

    def is_in(self, text: str, form: Form) -> bool:
        """What the model or the user wrote counts too: a summary may carry the sentence on."""
        if self._word not in text.lower():
            return False
        return holds(_LINE_NUMBERS.sub("", text) if form is Form.RESULT else text, self._wanted)

    def examples_in(self, output: str, path: str | None) -> int:
        """Prose is left out, where a rule quotes what it forbids."""
        if self._pattern is None or paths.suffix(path or "").lower() in _PROSE:
            return 0
        return sum(1 for found in self._pattern.finditer(_LINE_NUMBERS.sub("", output)) if found[0])
