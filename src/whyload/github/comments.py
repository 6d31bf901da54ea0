"""Keep the Action's one comment on a pull request up to date."""

from hashlib import sha256

from msgspec import Struct

from whyload.github.rest import Api, ApiError

LONGEST = 65_536  # characters, which bytes never undercount
_WORKFLOW_BOT = "github-actions[bot]"


class _User(Struct, frozen=True):
    login: str


class _Comment(Struct, frozen=True):
    id: int = 0
    body: str | None = None
    user: _User | None = None  # None once the account is deleted


def marker_for(folder: str) -> str:
    """Each launch folder has its own comment, so that a matrix of them shares none."""
    digest = sha256(folder.encode(errors="replace")).hexdigest()[:12]
    return "<!-- whyload -->" if folder == "." else f"<!-- whyload {digest} -->"


def keep_comment(
    api: Api, number: int, marker: str, text: str, *, author: str, may_create: bool
) -> str | None:
    """Update the comment or create it. Return who posted it, if a later run would not know."""
    author = author or _owner_of_token(api)
    body, thread = f"{marker}\n{text}", f"{api.repository}/issues/{number}/comments"
    for comment in api.pages(thread, list[_Comment]):
        if _is_by(comment, author) and (comment.body or "").startswith(marker):
            if comment.body != body:
                path = f"{api.repository}/issues/comments/{comment.id}"
                api.send("PATCH", path, {"body": body}, _Comment)
            return None
    if not may_create:
        return None
    posted = api.send("POST", thread, {"body": body}, _Comment)
    return posted.user.login if posted.user and not _is_by(posted, author) else None


def _is_by(comment: _Comment, author: str) -> bool:
    return comment.user is not None and comment.user.login.lower() == author.lower()


def _owner_of_token(api: Api) -> str:
    try:
        return api.get("/user", _User).login
    except ApiError as error:
        if error.status and error.status >= 500:
            raise  # a guess could lead to a second comment
        return _WORKFLOW_BOT  # GitHub tells only a person's token whose it is
