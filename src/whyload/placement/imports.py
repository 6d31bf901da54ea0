"""Keep an import working wherever its text is written.

In an instruction's source, `@./path` starts at the project root. A harness takes it from the
folder of the file that holds it.
"""

import re

from msgspec.structs import replace

from whyload.regexes import regex
from whyload.spec.forms import FROM_ROOT, Form

_MARK = regex(rf"(?<!\S){re.escape(FROM_ROOT)}")


def with_working_imports(form: Form) -> Form:
    files = {name: _from(name, data.decode()).encode() for name, data in form.files.items()}
    blocks = tuple(replace(block, text=_from(block.file, block.text)) for block in form.blocks)
    return replace(form, files=files, blocks=blocks)


def _from(file: str, text: str) -> str:
    depth = file.count("/")
    return _MARK.sub("@" + "../" * depth, text) if depth else text
