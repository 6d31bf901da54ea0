"""The router's index of a catalog."""

from collections.abc import Collection

from whyload import router
from whyload.load.workspace import Workspace
from whyload.runtime.catalog import Catalog

EMBEDDINGS_VARIABLE = "WHYLOAD_EMBEDDINGS"


def model_of(workspace: Workspace) -> str | None:
    return workspace.env.variables.get(EMBEDDINGS_VARIABLE) or workspace.config.runtime.embeddings


def index_of(
    catalog: Catalog, model: str | None, also_hidden: Collection[str] = ()
) -> router.Index:
    """A skill that is hidden from the model is not in it, and so can never be routed."""
    shown = (s for s in catalog.skills.values() if not s.is_hidden and s.name not in also_hidden)
    return router.build_index(
        [(skill.name, skill.description, skill.body) for skill in shown], model
    )
