"""The rule that no output may replace a study's data, or add a file to them."""

import fnmatch
import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from riskfactors.data import bundled
from riskfactors.data.readers.folders import MOST_FILES
from riskfactors.data.readers.reading import READERS
from riskfactors.messages.errors import RiskFactorsError
from riskfactors.output import require_writable


@dataclass(frozen=True)
class Origin:
    """Where data were read from, as absolute paths. It is never shown, nor saved with a result."""

    files: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    """Any data file that one of these matches would be read with the rest. A folder is `folder/**/*`."""

    @classmethod
    def named(cls, data: Any) -> "Origin":
        """That of a file, a folder or a pattern. A table or a bundled dataset has none."""
        if not isinstance(data, str | os.PathLike):
            return cls()
        name = os.path.expanduser(os.fsdecode(data))
        if os.path.isfile(name):
            return cls(files=(os.path.realpath(name),))
        if name in bundled.names():
            return cls()
        if os.path.isdir(name):
            return cls(patterns=(os.path.join(glob.escape(os.path.realpath(name)), "**", "*"),))
        pattern = name if os.path.isabs(name) else os.path.join(glob.escape(os.getcwd()), name)
        return cls(patterns=(os.path.join(pattern, "*") if os.path.basename(pattern) == "**" else pattern,))

    @classmethod
    def joined(cls, origins: Iterable["Origin"]) -> "Origin":
        distinct = set(origins)
        return cls(
            tuple(file for each in distinct for file in each.files),
            tuple(pattern for each in distinct for pattern in each.patterns),
        )

    def protect_from(self, path: str | os.PathLike[str]) -> None:
        """Refuse an output that would change these data, or that cannot be written. Ask before any slow work."""
        target = str(require_writable(path))
        if os.path.exists(target) and any(same_file(target, file) for file in self._data_files()):
            raise RiskFactorsError(f"Writing '{path}' would overwrite the data. Give another file's name.")
        names = filter(_is_data_file, {target, os.path.expanduser(path)})
        if any(_would_match(name, pattern) for name in names for pattern in self.patterns):
            raise RiskFactorsError(
                f"'{path}' would be read as part of the data, which are a folder or pattern of files. "
                "Write it to another folder."
            )

    def _data_files(self) -> Iterator[str]:
        yield from self.files
        for pattern in self.patterns:
            yield from filter(_is_data_file, _matches(pattern))


def same_file(first: str, second: str) -> bool:
    """Whether two paths lead to one file, which need not exist yet."""
    first, second = (os.path.realpath(os.path.expanduser(path)) for path in (first, second))
    return os.path.samefile(first, second) if os.path.exists(first) and os.path.exists(second) else first == second


def _is_data_file(name: str) -> bool:
    return name.lower().endswith(tuple(READERS))


def _matches(pattern: str) -> Iterator[str]:
    return islice(glob.iglob(pattern, recursive=True), MOST_FILES + 1)


def _would_match(path: str, pattern: str) -> bool:
    (folder, name), (folders, names) = os.path.split(path), os.path.split(pattern)
    return fnmatch.fnmatch(name, names) and any(same_file(folder, each) for each in _matches(os.path.join(folders, "")))
