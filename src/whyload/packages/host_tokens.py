"""Find the variable that holds the token for a repository, in APM's order."""

import re
from collections.abc import Collection, Mapping
from urllib.parse import urlsplit

from msgspec import Struct

from whyload.regexes import regex

_LOOPBACK = regex(r"(?i)http://((?:localhost|127\.0\.0\.1)(?::\d+)?)/")


class _Service(Struct, frozen=True, kw_only=True):
    public_host: str
    host_variables: tuple[str, ...]  # they name a team's own servers, whose tokens these then are
    token_variables: tuple[str, ...]
    user: str
    tenants: tuple[str, ...] = ()  # the endings of hosts that any customer can have
    owner_prefix: str | None = None  # of a variable for one organisation's repositories


_SERVICES = (
    _Service(
        public_host="dev.azure.com",
        host_variables=("ADO_HOST", "APM_ADO_HOSTS"),
        token_variables=("ADO_APM_PAT",),
        user="token",
        tenants=(".visualstudio.com",),
    ),
    _Service(
        public_host="github.com",
        host_variables=("GITHUB_HOST",),
        token_variables=("GITHUB_APM_PAT", "GITHUB_TOKEN", "GH_TOKEN"),
        user="x-access-token",
        tenants=(".ghe.com",),
        owner_prefix="GITHUB_APM_PAT_",
    ),
    _Service(
        public_host="gitlab.com",
        host_variables=("GITLAB_HOST", "APM_GITLAB_HOSTS"),
        token_variables=("GITLAB_APM_PAT", "GITLAB_TOKEN"),
        user="oauth2",
    ),
)


class Access(Struct, frozen=True):
    """The variables whose token may go to `origin`, best first, and the user name for it."""

    origin: str  # a scheme, a host and any port
    user: str
    variables: tuple[str, ...]


def https_host(url: str) -> str | None:
    """Return the host and port of an https address."""
    found = re.match(r"(?i)https://(?:[^@/]*@)?([a-z0-9.-]+(?::\d+)?)(?:/|$)", url)
    return found[1].lower().removesuffix(":443") if found else None


def access_to(url: str, variables: Mapping[str, str], declared: Collection[str]) -> Access | None:
    """`declared` holds the hosts that the project names itself, and not through a package."""
    # Plain http carries a token only where it never leaves this machine.
    local = _LOOPBACK.match(url)
    if (host := local[1].lower() if local else https_host(url)) is None:
        return None
    for service in _SERVICES:
        own = _own_hosts(service, variables)
        is_declared = host in declared and _is_hosted(service, host)
        is_home = host in own if own else host == service.public_host or is_declared
        names = service.token_variables if is_home else ()
        if service.owner_prefix and (is_home or is_declared):
            owner = urlsplit(url).path.strip("/").partition("/")[0]
            names = (service.owner_prefix + owner.upper().replace("-", "_"), *names)
        if names:
            return Access(f"{'http' if local else 'https'}://{host}", service.user, names)
    return None


def _is_hosted(service: _Service, host: str) -> bool:
    return host == service.public_host or host.endswith(service.tenants)


def _own_hosts(service: _Service, variables: Mapping[str, str]) -> set[str]:
    """Leave out another service's host, which GITHUB_HOST may name as a mere default."""
    written = ",".join(variables.get(name, "") for name in service.host_variables).split(",")
    hosts = (https_host(f"https://{one.strip().removeprefix('https://')}") for one in written)
    others = [other for other in _SERVICES if other is not service]
    return {host for host in hosts if host and not any(_is_hosted(o, host) for o in others)}
