"""whyload's own folders."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def cache_folder(variables: Mapping[str, str]) -> str:
    """Return the platform's usual cache folder. A library for this would slow the hook."""
    if chosen := variables.get("WHYLOAD_CACHE_DIR"):
        return chosen
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    moved = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME")
    return os.path.join(moved or os.path.expanduser(usual), "whyload")
