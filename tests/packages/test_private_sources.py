import os
import subprocess
import sys

import pytest
from git_server import GitServer, certificate
from helpers import git, write
from shelf import failure, install, manifest, rule, standing_text

from whyload.packages.host_tokens import access_to

TOKEN = "dummy-token-1234"


@pytest.fixture
def serve(shelf, monkeypatch):
    keys, servers = certificate(shelf.folder), []
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file:https")
    monkeypatch.setenv("GIT_SSL_CAINFO", str(keys[0]))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    shelf.publish("kit", rule("kit"), "v1.0.0")

    def start(password=None):
        servers.append(GitServer(shelf.folder / "repos", keys))
        servers[-1].password = password
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def home_server(serve, monkeypatch):
    server = serve(TOKEN)
    monkeypatch.setenv("GITHUB_HOST", server.host)
    monkeypatch.setenv("GITHUB_TOKEN", f"{TOKEN}\n")
    return server


def configure(shelf, key, value):
    git(shelf.folder, "config", "--file", "gitconfig", key, value)


def program(shelf, name, script):
    path = write(shelf.folder, {name: f"#!/bin/sh\n{script}\n"}) / name
    path.chmod(0o755)
    return str(path)


GITHUB = ("GITHUB_APM_PAT_MY_ORG", "GITHUB_APM_PAT", "GITHUB_TOKEN", "GH_TOKEN")
GITLAB = ("GITLAB_APM_PAT", "GITLAB_TOKEN")
ENTERPRISE = {"GITHUB_HOST": "GHE.example.com"}


@pytest.mark.parametrize(
    ("origin", "variables", "is_declared", "expected"),
    [
        ("https://github.com", {}, False, GITHUB),
        ("https://GitHub.com:443", {}, False, GITHUB),
        ("https://gitlab.com", {}, False, GITLAB),
        ("https://org@dev.azure.com", {}, False, ("ADO_APM_PAT",)),
        ("https://ghe.example.com", ENTERPRISE, False, GITHUB),
        ("https://github.com", ENTERPRISE, False, None),
        ("https://github.com", ENTERPRISE, True, GITHUB[:1]),
        ("https://b.example.com", {"APM_GITLAB_HOSTS": "a.test, b.example.com"}, False, GITLAB),
        ("https://gitlab.com", {"GITLAB_HOST": "a.test"}, True, None),
        ("https://gitlab.com", {"GITHUB_HOST": "gitlab.com"}, True, GITLAB),
        ("https://acme.ghe.com", {}, True, GITHUB),
        ("https://acme.ghe.com", {}, False, None),
        ("https://acme.visualstudio.com", {}, False, None),
        ("https://github.com.example.com", {}, True, None),
        ("https://github.com@example.com", {}, True, None),
        ("https://notgithub.com", {}, True, None),
        ("https://github.com:8443", {}, True, None),
        ("http://github.com", {}, True, None),
        ("http://ghe.example.com", ENTERPRISE, True, None),
        ("http://127.0.0.1:8080", {"GITHUB_HOST": "127.0.0.1:8080"}, True, GITHUB),
        ("http://127.0.0.1:8081", {"GITHUB_HOST": "127.0.0.1:8080"}, True, None),
        ("http://127.0.0.1:8080", {}, True, None),
        ("ssh://git@github.com", {}, True, None),
    ],
)
def test_each_token_has_its_own_host(origin, variables, is_declared, expected):
    declared = [origin.rpartition("/")[2].rpartition("@")[2]] if is_declared else []
    access = access_to(f"{origin}/my-org/kit.git", variables, declared)
    assert (access and access.variables) == expected


def test_a_token_fetches_a_private_package_and_is_written_nowhere(shelf, home_server, monkeypatch):
    configure(shelf, "credential.helper", "store")
    monkeypatch.setenv("GH_TOKEN", "a-later-choice")
    monkeypatch.setenv("GIT_TRACE", str(shelf.folder / "commands.log"))
    root = shelf.project(home_server.address("kit"))
    assert TOKEN not in install(root).output
    assert "kit" in standing_text(root)
    assert set(home_server.logins) == {f"x-access-token:{TOKEN}"}
    files = [path for path in shelf.folder.rglob("*") if path.is_file()]
    assert [path for path in files if TOKEN.encode() in path.read_bytes()] == []


def test_a_stale_token_breaks_no_public_package_and_no_login_of_gits(shelf, home_server):
    home_server.password = None
    install(shelf.project(home_server.address("kit")))
    assert home_server.logins == []
    home_server.password = "from-git"
    configure(shelf, "credential.helper", "!printf 'username=me\\npassword=from-git\\n' #")
    install(shelf.project(home_server.address("kit"), name="second"))


def test_a_refused_token_is_named_by_its_variable(shelf, home_server):
    home_server.password = "another"
    said = failure(shelf.project(f"{home_server.address('kit')}#v1.0.0"), status=2)
    assert "the token in GITHUB_TOKEN is valid" in said
    assert TOKEN not in said


@pytest.mark.parametrize("route", ["redirect", "redirect of a fetch", "rewrite", "dependency"])
def test_no_other_host_gets_the_token(shelf, serve, home_server, route):
    other = serve(TOKEN)
    if route == "rewrite":
        configure(shelf, f"url.https://{other.host}/.insteadOf", f"https://{home_server.host}/")
    elif route == "dependency":
        shelf.publish("inner", rule("inner"))
        shelf.publish("kit", {"apm.yml": manifest(other.address("inner"))})
    else:
        home_server.redirect = other.host
        other.guarded = ("GET", "POST") if route == "redirect" else ("POST",)
    said = failure(shelf.project(home_server.address("kit")), status=2)
    assert other.logins == []
    assert ("write its new address" in said) == route.startswith("redirect")
    assert (f"goes only to https://{home_server.host}" in said) == (route == "rewrite")


def test_a_public_package_may_move_although_a_token_is_set(shelf, serve, home_server):
    home_server.password, home_server.redirect = None, serve().host
    install(shelf.project(home_server.address("kit")))


def test_without_a_terminal_a_script_may_still_answer(shelf, serve, monkeypatch):
    server = serve("scripted")
    root = shelf.project(server.address("kit"))
    assert "run this in a terminal" in failure(root, status=2)
    monkeypatch.setenv("GIT_ASKPASS", program(shelf, "askpass", "echo scripted"))
    install(root)


def test_without_a_terminal_ssh_never_asks(shelf, serve, monkeypatch):
    log = shelf.folder / "ssh.log"
    script = f'echo "$SSH_ASKPASS $*" >>{log}; echo "Permission denied (publickey)." >&2; exit 255'
    configure(shelf, "core.sshCommand", program(shelf, "ssh", script) + " -i key")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "ssh")
    assert "Permission denied" in failure(shelf.project("git@127.0.0.1:acme/kit.git"), status=2)
    assert {line[:29] for line in log.read_text().splitlines()} == {"false -o BatchMode=yes -i key"}


def in_terminal(root, answer):
    """Run an install in a terminal of its own, and return what each prompt found on its line."""
    import pty
    import select

    ours, theirs = pty.openpty()
    start = "import os, runpy; os.login_tty(0); runpy.run_module('whyload', run_name='__main__')"
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen([sys.executable, "-c", start, "install"], cwd=root, **streams)
    prompts, shown = [], ""
    while process.poll() is None:
        if select.select([ours], [], [], 0.05)[0]:
            shown += os.read(ours, 4096).decode()
        elif shown.endswith("': "):
            prompts.append(shown.splitlines()[-1].partition(" for 'https://")[::2])
            shown = ""
            os.write(ours, answer)
    os.close(ours)
    os.close(theirs)
    return process.returncode, [word for word, rest in prompts if "https://" not in rest]


@pytest.mark.parametrize(
    ("answer", "status", "rounds"), [(b"typed\n", 0, 3), (b"mistyped\n", 2, 1)]
)
def test_prompts_come_one_at_a_time_and_end_at_a_failure(shelf, serve, answer, status, rounds):
    server = serve("typed")
    for name in "abc":
        shelf.publish(name, rule(name), "v1.0.0")
    root = shelf.project(*(f"{server.address(name)}#v1.0.0" for name in "abc"))
    assert in_terminal(root, answer) == (status, ["Username", "Password"] * rounds)


def test_an_input_that_becomes_a_variable_is_reported(shelf):
    server = '{name: db, registry: false, command: db, env: {KEY: "${input:db-key}"}}'
    root = shelf.project(files={"apm.yml": f"name: p\ndependencies:\n  mcp:\n    - {server}\n"})
    said = " ".join(install(root, "-t", "vscode").stdout.split())
    assert "nothing prompts for ${input:db-key}, so set the variable db_key" in said


@pytest.mark.parametrize(
    "form", ["https://:{}@{}", "me:{}@{}", "near@https://me:{}@{}", "https://ghp_{}@{}?tab=readme"]
)
@pytest.mark.parametrize("command", ["install", "remove"])
def test_no_error_repeats_a_password_in_an_address(shelf, form, command):
    typed = form.format(TOKEN, "git.example.com/acme/kit")
    for said in (
        failure(shelf.project(), typed, command=command, status=2),
        failure(shelf.project(f"'{typed}'", name="second"), status=2),
    ):
        assert "holds a password" in said
        assert TOKEN not in said
