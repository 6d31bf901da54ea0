"""whyload's own folders."""

from collections.abc import Mapping


def cache_folder(variables: Mapping[str, str]) -> str:
    if chosen := variables.get("WHYLOAD_CACHE_DIR"):
        return chosen
    import platformdirs

    return platformdirs.user_cache_dir("whyload", appauthor=False)
