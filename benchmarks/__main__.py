"""Lists the benchmarks, or runs one by its name.

A benchmark is a file in this folder that can be run. The first paragraph of its docstring says
what it measures, and nothing has to register it.
"""

import ast
import difflib
import os
import shutil
import sys
import textwrap
from pathlib import Path

USAGE = "usage: script/benchmark NAME [ARGUMENTS]; NAME --help gives its arguments and its method"


def benchmarks():
    """Return each one's summary by its name. Nothing is imported, so a missing package is fine."""
    found = {}
    for file in sorted(Path(__file__).parent.glob("[!_]*.py")):
        if '\nif __name__ == "__main__":' in (source := file.read_text()):
            found[file.stem] = (ast.get_docstring(ast.parse(source)) or "").partition("\n\n")[0]
    return found


def main():
    found, (name, *arguments) = benchmarks(), sys.argv[1:] or ["--help"]
    if name in ("-h", "--help"):
        print(USAGE, end="\n\n")
        indent, width = max(map(len, found)) + 2, shutil.get_terminal_size((100, 0)).columns
        for name, summary in found.items():
            print(
                textwrap.fill(f"{name:<{indent}}{summary}", width, subsequent_indent=" " * indent)
            )
    elif (key := Path(name).stem.lower().replace("-", "_")) in found:
        file = Path(__file__).with_name(f"{key}.py")
        os.execv(sys.executable, [sys.executable, file, *arguments])
    else:
        (nearest,) = difflib.get_close_matches(key, found, 1, cutoff=0)
        sys.exit(f"there is no benchmark {name}; did you mean {nearest}?")


main()
