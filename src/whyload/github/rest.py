"""Call GitHub's REST API. The token goes only to the runner's API address, and into no message."""

import http.client
import re
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import TypeVar

import msgspec

from whyload import __version__
from whyload.errors import WhyloadError

_T = TypeVar("_T")
_PAGE = 100
_MOST_PAGES = 100
_SECONDS = 30


class ApiError(WhyloadError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Api:
    def __init__(self, variables: Mapping[str, str], token: str) -> None:
        self._address = variables.get("GITHUB_API_URL", "").rstrip("/")
        self._token = token.strip()
        self.repository = f"/repos/{variables.get('GITHUB_REPOSITORY', '')}"

    def get(self, path: str, shape: type[_T]) -> _T:
        return self.send("GET", path, None, shape)

    def send(self, method: str, path: str, body: object, shape: type[_T]) -> _T:
        return _decoded(self._exchange(method, path, body)[0], shape)

    def pages(self, path: str, shape: type[list[_T]]) -> Iterator[_T]:
        """Count the pages, since the address in a Link header could be anywhere."""
        for page in range(1, _MOST_PAGES + 1):
            data, links = self._exchange("GET", f"{path}?per_page={_PAGE}&page={page}", None)
            yield from (items := _decoded(data, shape))
            if 'rel="next"' not in links and len(items) < _PAGE:
                return
        raise ApiError(f"the list has more than {_MOST_PAGES} pages")

    def _exchange(self, method: str, path: str, body: object) -> tuple[bytes, str]:
        if not self._address.startswith(("https://", "http://")):
            raise ApiError("GITHUB_API_URL is not set to a web address")
        if not re.fullmatch(r"[!-~]+", self._token):
            raise ApiError("the input `token` is empty, or is not a token")
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": f"whyload/{__version__}",
        }
        data = None if body is None else msgspec.json.encode(body)
        try:
            request = urllib.request.Request(self._address + path, data, headers, method=method)
            with closing(_opener().open(request, timeout=_SECONDS)) as reply:
                status, content, links = reply.status, reply.read(), reply.headers.get("Link", "")
        except (OSError, ValueError, http.client.HTTPException) as error:
            # The error's own words may repeat what the server sent.
            cause = type(getattr(error, "reason", error)).__name__
            raise ApiError(f"GitHub's API did not answer ({cause})") from None
        if status not in range(200, 300):
            raise ApiError(f"GitHub's API answered with status {status}", status)
        return content, links


def _opener() -> urllib.request.OpenerDirector:
    """It follows no redirect, and uses a proxy only as a tunnel, which cannot see the token."""
    tunnel = {key: value for key, value in urllib.request.getproxies().items() if key == "https"}
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler(tunnel))
    opener.add_handler(urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPSHandler())
    return opener


def _decoded(data: bytes, shape: type[_T]) -> _T:
    try:
        return msgspec.json.decode(data, type=shape)
    except ValueError:
        raise ApiError("GitHub's API answered in a form that whyload does not know") from None
