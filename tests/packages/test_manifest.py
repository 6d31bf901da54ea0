import pytest
import yaml

from whyload import MemoryTree, WhyloadError
from whyload.config import Config
from whyload.formats import yaml_nodes
from whyload.packages.package import Site
from whyload.packages.record import Record


def dependency(written):
    tree = MemoryTree({"/p/apm.yml": f"dependencies:\n  apm:\n    - {written}\n"})
    (found,) = Record(tree, Site("/p", "/home"), Config()).project.dependencies
    return found.source.id, found.source.url, found.ref


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Acme/Kit", ("acme/kit", "https://github.com/Acme/Kit.git", "")),
        (
            "acme/kit/some/Dir#^1.2.0",
            ("acme/kit/some/Dir", "https://github.com/acme/kit.git", "^1.2.0"),
        ),
        (
            "github.com/acme/kit/x.prompt.md",
            ("acme/kit/x.prompt.md", "https://github.com/acme/kit.git", ""),
        ),
        (
            "https://github.com/acme/kit.git#main",
            ("acme/kit", "https://github.com/acme/kit.git", "main"),
        ),
        ("git@github.com:acme/kit.git", ("acme/kit", "git@github.com:acme/kit.git", "")),
        (
            "ssh://git@gl.example:22/a/b/c.git",
            ("gl.example/a/b/c", "ssh://git@gl.example:22/a/b/c.git", ""),
        ),
        (
            "gl.example:8443/a/b/c",
            ("gl.example:8443/a/b/c", "https://gl.example:8443/a/b/c.git", ""),
        ),
        (
            "dev.azure.com/o/p/_git/r",
            ("dev.azure.com/o/p/_git/r", "https://dev.azure.com/o/p/_git/r", ""),
        ),
        (
            "{git: acme/kit, path: a/b/, ref: 1.10}",
            ("acme/kit/a/b", "https://github.com/acme/kit.git", "1.10"),
        ),
        ("./a/../my kit", ("./my kit", None, "")),
        ("{path: ../kit}", ("../kit", None, "")),
        ("/p/kit", ("./kit", None, "")),
    ],
)
def test_each_spelling_has_one_identity(written, expected):
    assert dependency(written) == expected


@pytest.mark.parametrize(
    ("written", "message", "hint"),
    [
        ("{name: a, marketplace: b}", "marketplace entries are not supported", "owner/repo"),
        ("plugin@market", "marketplace entry", "owner/repo"),
        ("{id: a/b, registry: c}", "registry entries are not supported", "owner/repo"),
        ("{git: a/b, reff: c}", "no key reff", "ref"),
        ("--upload-pack=touch/x", "not a dependency", "owner/repo"),
        ("'ext::sh -c id'", "not a dependency", "owner/repo"),
        ("ssh://-oProxyCommand=x/a/b", "not a dependency", "owner/repo"),
        ("a/b#--upload-pack=x", "is no tag", "ref"),
        ("a/b/../../c", "leaves its repository", "inside"),
        ("http://h.example/a/b", "plain http", "https"),
        ("https://me:pw@h.example/a/b", "holds a password", "credential"),
    ],
)
def test_a_bad_entry_gets_its_line_and_the_way_out(written, message, hint):
    with pytest.raises(WhyloadError, match=f"apm.yml:3: .*{message}") as raised:
        dependency(written)
    assert hint in raised.value.hint


KEYS = ("dependencies", "apm")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "name: é # c",
        "dependencies:\n",
        "dependencies: {}\nz: 1\n",
        "dependencies:\n  apm: []  # none\n  mcp: []\n",
        "dependencies:\n  mcp:\n    - x\n# tail\nz: 1\n",
        "dependencies: {mcp: [x]}\n",
        "\ufeffname: é😀\r\ndependencies:\r\n  apm:\r\n  - git: a/b  # why\r\n    ref: c\r\n\r\n  # more\r\nz: 1\r\n",
        "dependencies:\n  apm: [a/b, c/d]\n",
    ],
)
def test_an_entry_is_added_to_any_shape_of_manifest(text):
    before = yaml.safe_load(text) or {}
    listed = (before.get("dependencies") or {}).get("apm") or []
    edited = yaml_nodes.append(text, KEYS, "x/y")
    wanted = {**(before.get("dependencies") or {}), "apm": [*listed, "x/y"]}
    assert yaml.safe_load(edited) == before | {"dependencies": wanted}
    assert edited.count("#") == text.count("#")
    if listed:
        assert yaml_nodes.remove(edited, KEYS, len(listed)) == text
