"""Puts the translated file together: includes, helpers, then the code."""

import re
from collections.abc import Callable

from porting.model import Refusal, Translation
from porting.translate.helpers import support_for
from porting.translate.program import Program
from porting.translate.reading.source import header_marks

# nvcc includes these headers in every file.
_MATHS: tuple[str, ...] = (
    "sqrt",
    "exp",
    "exp2",
    "log",
    "log2",
    "log10",
    "pow",
    "sin",
    "cos",
    "tan",
    "tanh",
    "atan2",
    "erf",
)
_MATHS += ("fabs", "floor", "ceil", "round", "fmin", "fmax", "fmod")
_IMPLICIT = {
    "<math.h>": [*_MATHS, *(f"{name}f" for name in _MATHS), "abs", "isnan", "isinf", "isfinite"],
    "<limits.h>": ["INT_MAX", "INT_MIN", "UINT_MAX", "LONG_MAX", "LLONG_MAX", "ULLONG_MAX", "CHAR_BIT"],
    "<string.h>": ["memcpy", "memset", "memcmp", "strlen", "strcmp", "strcpy"],
    "<time.h>": ["clock", "clock_gettime"],
}
_HEAD = re.compile(
    r"(?:\s*+(?://(?! ---- begin).*+|/\*(?s:.*?)\*/|#\s*pragma\s+once"
    r"|#\s*ifndef\s+(\w+)\s+#\s*define\s+\1[ \t]*$))*+\n*+",
    re.MULTILINE,
)


def assemble(
    program: Program, keep_header: Callable[[str], bool] | None, has_header: Callable[[str], bool] | None
) -> Translation:
    code = program.code
    _refuse_headers(program, has_header)
    text = code.render_all()
    for path, directive in code.source.untouched if keep_header else ():
        inlined = _between(code.source.text, *header_marks(path))
        if inlined and keep_header and keep_header(path):
            text = text.replace(inlined, directive, 1)
    preamble = "\n".join(program.preamble)
    support = support_for(preamble + text)
    implicit = [header for header, names in _IMPLICIT.items() if _is_missing(program, header, names)]
    includes = "".join(f"#include {header}\n" for header in (*support.includes, *implicit))
    head = _head_length(text)
    parts = (text[:head].rstrip("\n") + "\n" * bool(head), includes, support.helpers, preamble, text[head:])
    return Translation(
        "\n".join(filter(None, parts)).encode("latin-1"),
        tuple(sorted(program.refusals, key=lambda each: (each.line, each.construct))),
        support.extensions,
        tuple(each.encode("latin-1", "replace").decode(errors="replace") for each in program.adaptations),
    )


def _is_missing(program: Program, header: str, names: list[str]) -> bool:
    """Whether one of its names is used before the source includes it."""
    code = program.code
    left = [index for index in code.uses(*names) if code.output[index] == code.tokens[index]]
    return bool(left) and code.source.text.find(header, 0, code.starts[min(left)]) < 0


def _head_length(text: str) -> int:
    """The end of the opening comments and include guard, less the first declaration's own comment."""
    found = _HEAD.match(text)
    head = found[0] if found else ""
    rest = text[len(head) :].lstrip(" \t")
    if head.endswith("\n\n") or rest.startswith(("#", "// ---- begin")) or "#" in head:
        return len(head) if head.endswith("\n") else 0
    return head.rfind("\n\n") + 2 if "\n\n" in head and "/*" not in head else 0


def _between(text: str, begin: str, end: str) -> str:
    start = text.find(begin)
    stop = text.find(end, max(start, 0))
    return text[start : stop + len(end)] if 0 <= start < stop else ""


def _refuse_headers(program: Program, has_header: Callable[[str], bool] | None) -> None:
    for name, origin, is_local in program.code.source.foreign:
        obstacle = program.mappings.obstacle(name)
        place = f" (in {origin.header})" if origin.header else ""
        if obstacle:
            program.refusals[
                Refusal(origin.line, name, f"{obstacle.what} is not translated{place}", obstacle.route)
            ] = None
        elif is_local or (has_header and not has_header(name)):
            reason = f"this header was not found, and may hold CUDA{place}"
            program.refusals[Refusal(origin.line, name, reason, "give its folder with --include-dir")] = None
        elif "/" in name and not name.startswith(("sys/", "linux/", "bits/")):
            note = "headers in <> are not read, so what they declare is taken to work in SYCL as it is"
            program.adaptations[note] = None
