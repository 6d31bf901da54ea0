"""Read whyload.toml and the files that it extends, and merge them."""

from collections.abc import Iterator

import msgspec

from whyload import paths
from whyload.config import FILE_NAME, Config
from whyload.config.validation import Source, validated
from whyload.errors import WhyloadError
from whyload.formats.settings import Table, strings
from whyload.tree import READ_LIMIT, Tree

MAX_EXTENDS_DEPTH = 10


_Layers = list[tuple[Source, Table]]  # each file comes after those that it extends


def read_config(tree: Tree, root: str, unmasked: Tree | None = None) -> Config:
    """`unmasked` has the personal and ignored files, which count once `extends` names them."""
    if not tree.entry(paths.child(root, FILE_NAME)):
        for name in map(paths.name, tree.spellings(root, FILE_NAME)):
            raise WhyloadError(f"{name} is not read, as letter case counts", f"name it {FILE_NAME}")
        return Config()
    return _merged(_Reader(root, tree, unmasked or tree).layers())


def parse_config(text: str) -> Config:
    """Take one file by itself, without those that it extends."""
    source = Source(FILE_NAME, FILE_NAME, text)
    return _merged([(source, validated(source))])


class _Reader:
    def __init__(self, root: str, *trees: Tree) -> None:
        self._root, self._trees = root, trees
        self._read: set[str] = set()

    def layers(self) -> _Layers:
        return list(self._from(self._trees[0], paths.child(self._root, FILE_NAME), []))

    def _from(
        self, tree: Tree, path: str, chain: list[tuple[str, str]]
    ) -> Iterator[tuple[Source, Table]]:
        """`chain` has the real path and the name of each file on the way to this one."""
        source, real = self._source(tree, path), tree.resolve(path) or path
        table = validated(source)
        if chain and "override" in table:
            hint = f"move it to the {FILE_NAME} of the project that installs the package"
            raise source.error(("override",), "override: it cannot be shared by extends", hint)
        self._read.add(real)
        chain = [*chain, (real, source.name)]
        for written in strings(table.get("extends")):
            holder, other = self._find(source, paths.parent(real), written, chain)
            if other not in self._read:  # two files may extend the same one
                yield from self._from(holder, other, chain)
        yield source, table

    def _find(
        self, source: Source, folder: str, written: str, chain: list[tuple[str, str]]
    ) -> tuple[Tree, str]:
        def error(message: str, hint: str) -> WhyloadError:
            return source.error(("extends", written), f"extends: {message}", hint)

        if "://" in written:
            hint = "keep a copy in a submodule, a checkout or a package, and give its path"
            raise error("whyload does not read from the network", hint)
        path = paths.join(folder, written.replace("\\", "/"))
        tree = next((tree for tree in self._trees if tree.is_file(path)), None)
        if not (tree and (real := tree.resolve(path))):
            hint = f"give the path of a file from the folder of {source.name}; "
            raise error(f"{written} is not a file", hint + "a submodule must be checked out")
        if not real.lower().endswith(".toml"):
            raise error(f"{written} is not a TOML file", "name a file that ends in .toml")
        if real in (above := [one for one, _ in chain]):
            names = [name for _, name in chain[above.index(real) :]]
            cycle = " -> ".join([*names, names[0]])
            raise error(f"the files form a cycle: {cycle}", "remove one of those references")
        if len(chain) > MAX_EXTENDS_DEPTH:
            message = f"the files are nested past whyload's limit of {MAX_EXTENDS_DEPTH}"
            raise error(message, "list them in one `extends`")
        return tree, real

    def _source(self, tree: Tree, path: str) -> Source:
        is_inside = paths.is_within(path, self._root)
        source = Source(path, paths.relative(path, self._root) if is_inside else path)
        try:
            if tree.size(path) > READ_LIMIT:
                message = f"over whyload's limit of {READ_LIMIT:,} bytes"
                raise source.error_on(None, message, "shorten it")
            return source._replace(text=tree.read(path).decode("utf-8-sig"))
        except OSError as error:
            raise WhyloadError(f"cannot read {source.name}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise WhyloadError(f"{source.name} is not UTF-8", "save it as UTF-8") from error


def _merged(layers: _Layers) -> Config:
    """A later file's value stands. Tables merge key by key, and lists of tables add up."""
    merged: Table = {}
    for _, table in layers:
        own = [_limited_by(budget) for budget in table.get("budget", ())]
        kept = [budget for budget in merged.get("budget", ()) if _limited_by(budget) not in own]
        merged = _laid_over(merged | {"budget": kept}, table)
    places = [(one.path, n) for one, table in layers for n in range(len(table.get("expect", ())))]
    files = [tuple(source) for source, _ in layers]
    return msgspec.convert(merged | {"files": files, "expected-in": places}, Config)


def _limited_by(budget: Table) -> tuple[str, set[str]]:
    return budget["of"], set(budget.get("harnesses", ()))


def _laid_over(below: Table, above: Table) -> Table:
    merged = below | above
    for key in below.keys() & above.keys():
        if isinstance(below[key], dict):
            merged[key] = _laid_over(below[key], above[key])
        elif isinstance(below[key], list) and any(isinstance(one, dict) for one in below[key]):
            merged[key] = [*below[key], *above[key]]
    return merged
