"""Check the "# Uses:" line of each kernel part, and the order in which modules include them.

The parts are included as text, so Cython lets any of them use any other's names. This makes each
say which parts it uses, as imports would. `--fix` rewrites those lines.
"""

import re
import sys
import textwrap
from pathlib import Path

CORE = Path(__file__).parents[1] / "knnx" / "core"
KERNELS = CORE / "kernels"
# The module that includes api/searcher.pxi supplies these.
CALLBACKS = {"search_batch", "search_segments"}

COMMENT = re.compile(r'""".*?"""|"[^"\n]*"|#[^\n]*', re.DOTALL)
USES = re.compile(r"^#\n# Uses:((?:.*,\n#)*.*)\n", re.MULTILINE)
HEADER = re.compile(r"(?:#.*\n)*")
DEFINITIONS = [
    r"^c?def [^=\n]*?(\w+)\(",  # functions
    r"^(?:cdef|ctypedef) (?:struct|fused|class|enum) (\w+)",
    r"^cdef [\w ]+ (\w+)(?: =|\[)",  # constants
    r"^([A-Z_]+) =",
]
ENUM = re.compile(r"^( *)(?:cdef )?enum\b.*\n((?:\1 +.*\n|\n)+)", re.MULTILINE)


def code_of(part: str) -> str:
    return COMMENT.sub("", (KERNELS / f"{part}.pxi").read_text())


def names_defined(part: str) -> set[str]:
    code = code_of(part)
    names = {name for pattern in DEFINITIONS for name in re.findall(pattern, code, re.MULTILINE)}
    for _, members in ENUM.findall(code):
        names.update(re.findall(r"(?:^|,) *([A-Z]\w*)", members, re.MULTILINE))
    return names - CALLBACKS


def names_used(part: str) -> set[str]:
    """Calls and capitalised names, but not attributes."""
    return set(re.findall(r"(?<![.\w])([A-Z]\w*|\w+(?=\())", code_of(part)))


def parts_declared(part: str) -> set[str]:
    line = USES.search((KERNELS / f"{part}.pxi").read_text())
    return set(re.findall(r"[\w/]+", line[1])) if line else set()


def declare(part: str, used: list[str]) -> None:
    path = KERNELS / f"{part}.pxi"
    text = USES.sub("", path.read_text())
    lines = textwrap.wrap(f"Uses: {', '.join(used)}", 98) if used else []
    comment = "#\n" * bool(used) + "".join(f"# {line}\n" for line in lines)
    path.write_text(HEADER.sub(lambda header: header[0] + comment, text, count=1))


def faults_in(module: Path, fix: bool) -> list[str]:
    parts = re.findall(r'^include "kernels/(.+)\.pxi"', module.read_text(), re.MULTILINE)
    defined = {part: names_defined(part) for part in parts}
    faults = []
    for at, part in enumerate(parts):
        names = names_used(part) - defined[part]
        used = [other for other in parts if names & defined[other]]
        if later := [other for other in used if other in parts[at:]]:
            faults.append(f"{module.name} includes {part} before {', '.join(later)}, which it uses")
        if set(used) != parts_declared(part):
            if fix:
                declare(part, used)
            else:
                faults.append(f"{part}.pxi should say: # Uses: {', '.join(used)}")
    return faults


if __name__ == "__main__":
    modules = sorted(CORE.glob("*.pyx"))
    found = [fault for module in modules for fault in faults_in(module, "--fix" in sys.argv)]
    sys.exit("\n".join(found) or None)
