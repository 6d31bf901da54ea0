"""The last result of `check`, good for as long as nothing that it looked at has changed."""

import hashlib
import time
from collections.abc import Callable, Mapping

import msgspec

from whyload import snapshot
from whyload.folders import cache_folder
from whyload.guard.findings import CheckResult
from whyload.tree.watched import WatchedTree

_VOLATILE = ("_", "PWD", "OLDPWD", "SHLVL")


def cached_check(
    tree: WatchedTree,
    variables: Mapping[str, str],
    options: object,
    work: Callable[[], CheckResult],
) -> CheckResult:
    """`options` is all that the result depends on besides `tree`, the variables and the day."""
    steady = sorted(pair for pair in variables.items() if pair[0] not in _VOLATILE)
    day = time.strftime("%F")  # a harness may rank skills by how lately they were used
    key = hashlib.sha256(ascii([options, steady, day, __file__]).encode()).digest()
    file = snapshot.file_for(cache_folder(variables), "check-v1", options)
    saved = snapshot.load(file, key)
    if saved and snapshot.is_unchanged(saved[0]):
        return msgspec.msgpack.decode(saved[1], type=CheckResult)
    result = work()
    if (watched := tree.watched()) is not None:
        try:
            snapshot.save(file, key, (watched, msgspec.msgpack.encode(result)))
        except UnicodeError:
            return result  # a file name that is not UTF-8
    return result
