"""Tells whether the code that computed something has changed since."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

OUR_PACKAGES = "domact_"


@cache
def code_digest(*modules: str) -> str:
    """Return a hash of these modules and all of ours that they import, directly or not.

    It is taken of syntax trees, so comments and layout do not count.
    """
    trees = syntax_trees(*modules)
    dumps = [ast.dump(trees[name]) for name in sorted(trees)]
    return hashlib.sha256("\n".join(dumps).encode()).hexdigest()


def syntax_trees(*modules: str) -> dict[str, ast.Module]:
    """Parse these modules, and those of ours that they import, directly or not."""
    trees: dict[str, ast.Module] = {}
    waiting = list(modules)
    while waiting:
        name = waiting.pop()
        try:
            spec = None if name in trees else find_spec(name)
        except ModuleNotFoundError:  # it names a function or a class
            continue
        if spec and spec.origin:
            trees[name] = ast.parse(Path(spec.origin).read_bytes())
            imported = _imports(trees[name], spec.parent)
            waiting += [each for each in imported if each.startswith(OUR_PACKAGES)]
    return trees


def _imports(tree: ast.Module, package: str | None) -> Iterator[str]:
    """Yield every name that may be a module: `from a import b` gives both `a` and `a.b`."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (source := resolve_name("." * node.level + (node.module or ""), package))
            yield from (f"{source}.{alias.name}" for alias in node.names)
