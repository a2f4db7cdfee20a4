"""Joins a file with its local headers, and settles the conditionals that ask about the CUDA compiler."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple

from analysis.errors import InputError
from porting.translate.reading.conditions import evaluate, with_values
from porting.translate.settings import TranslateSettings

HeaderReader = Callable[[str], bytes | None]
DEVICE_PASS = "__SYCL_DEVICE_ONLY__"

_COMMENT = r"//(?:[^\n\\]++|\\\n?)*+|/\*.*?(?:\*/|\Z)"
_STRING = r""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])'"""
_DIRECTIVE = re.compile(
    rf"""(?:[^/"'\#]++|(?<=R)"(?P<fence>\w{{0,16}})\(.*?(?:\)(?P=fence)"|\Z)|{_COMMENT}|{_STRING}|[^\#])*+
    (?P<directive>\#[ \t]*+(?P<word>\w*)(?P<rest>(?:{_COMMENT}|{_STRING}|\\\n|[^\n])*+)\n?|\Z)""",
    re.DOTALL | re.VERBOSE,
)
_NOISE = re.compile(rf"{_COMMENT}|\\\n", re.DOTALL)
_C_HEADER = re.compile(
    r"(std\w+|assert|ctype|errno|fcntl|float|getopt|inttypes|limits|math|memory|omp|string|time|unistd|sys/\w+)\.h"
    r"|(complex|dirent|fenv|locale|pthread|signal|strings|wchar|\w*intrin|cpuid|arm_neon)\.h"
    r"|[a-z_]+"
)
_PASS_TESTS = {
    ("#if", True): f"#ifdef {DEVICE_PASS}\n",
    ("#if", False): f"#ifndef {DEVICE_PASS}\n",
    ("#elif", True): f"#elif defined({DEVICE_PASS})\n",
    ("#elif", False): f"#elif !defined({DEVICE_PASS})\n",
}
_SYCL_TEST = re.compile(r"(?:defined\s*\(?\s*)?\b(?:CL_)?SYCL_LANGUAGE_VERSION\b\s*\)?")
_MAX_INCLUDE_DEPTH = 32


class Origin(NamedTuple):
    line: int
    """In the file that is translated. For a header's text, the line of the `#include`."""
    header: str = ""
    """Such as `util.cuh:12`."""


_Line = tuple[int, tuple[int, str] | None]
"""A line's number and, in a header, the line that includes it and the header's path."""


def origin_of(line: _Line) -> Origin:
    number, header = line
    return Origin(header[0], f"{header[1]}:{number}") if header else Origin(number)


class Include(NamedTuple):
    name: str
    origin: Origin
    is_local: bool


@dataclass
class Source:
    text: str = ""
    origins: list[_Line] = field(default_factory=list)
    """One for each line."""
    taken: list[bool] = field(default_factory=list)
    """For each `#if`, `#elif` and `#else` left, whether a default build compiles its branch."""
    defined: frozenset[str] = frozenset()
    """The macros that the build defines."""
    compiler: dict[str, str] = field(default_factory=dict)
    """The macros that nvcc would define."""
    foreign: list[Include] = field(default_factory=list)
    """The includes that a default build needs, and that are neither inlined nor standard."""
    untouched: list[tuple[str, str]] = field(default_factory=list)
    """The inlined headers in which nothing was settled: each one's path and `#include` line."""


@dataclass
class _Conditional:
    passes: set[bool]
    """Of the device's pass (True) and the host's (False), those that no earlier branch surely took."""
    outer_kept: bool
    outer_taken: bool
    current: set[bool] = field(default_factory=set)
    written: bool = False
    was_taken: bool = False
    kept: bool = True
    taken: bool = True


def normalised(content: bytes, path: str) -> str:
    """Latin-1, so that one character is one byte, with plain newlines and no byte-order mark."""
    if b"\0" in content:
        raise InputError(f"{path} holds NUL bytes; save it as UTF-8 text")
    return content.removeprefix(b"\xef\xbb\xbf").decode("latin-1").replace("\r\n", "\n").replace("\r", "\n")


def header_marks(path: str) -> tuple[str, str]:
    name = path.encode().decode("latin-1")
    return f"// ---- begin {name} ----\n", f"// ---- end {name} ----\n"


def load(
    content: bytes,
    path: str,
    settings: TranslateSettings,
    read_header: HeaderReader | None,
    prelude: tuple[str, bytes] | None = None,
) -> Source:
    loader = _Loader(path, settings, read_header)
    if prelude:
        loader.inline(*prelude, "", (1, None), depth=1)
    loader.read(content, posixpath.basename(path), None, 0)
    loader.source.text = "".join(loader.pieces)
    return loader.source


class _Loader:
    def __init__(self, path: str, settings: TranslateSettings, read_header: HeaderReader | None) -> None:
        self.path, self.settings, self.read_header = path, settings, read_header
        self.mappings = settings.load_mappings()
        self.source, self.size, self.changes = Source(defined=frozenset(settings.defines)), 0, 0
        self.pieces: list[str] = []
        self.once: set[str] = set()
        self.stack = [_Conditional({True, False}, True, True, {True, False})]
        self.compiler = {"__CUDACC__": "1", "__NVCC__": "1", "__CUDACC_VER_MAJOR__": "13"}
        self.compiler |= {"__CUDACC_VER_MINOR__": "0", "CUDART_VERSION": "13000", "CUDA_VERSION": "13000"}
        self.compiler |= {"CUB_VERSION": "300000", "THRUST_VERSION": "300000"}
        self.compiler["__CUDA_ARCH__"] = str(settings.architecture)
        self.macros = {"__cplusplus": "202002", "__GNUC__": "12", "__linux__": "1", **settings.defines}
        self.macros |= self.compiler
        self.source.compiler = self.compiler

    def read(self, content: bytes, path: str, included_at: int | None, depth: int) -> None:
        self.size += len(content)
        if self.size > (limit := self.settings.max_file_bytes):
            raise InputError(
                f"{self.path} and its headers pass the limit of {limit:,} bytes (translate.max_file_bytes)"
            )
        text, done, line, floor = normalised(content, path), 0, 1, len(self.stack)
        text += "\n" * (not text.endswith("\n"))

        header = (included_at, path) if included_at else None

        def copy(piece: str) -> None:
            if self.stack[-1].kept:
                self.pieces.append(piece)
                self.source.origins += zip(
                    range(line, line + piece.count("\n")), repeat(header), strict=False
                )

        for found in _DIRECTIVE.finditer(text):
            if found["word"] is None:
                continue
            start = max(text.rfind("\n", done, found.start("directive")) + 1, done)
            if text[start : found.start("directive")].strip():
                continue
            copy(text[done:start])
            line += text.count("\n", done, start)
            written, word, rest = (
                text[start : found.end()],
                found["word"],
                _NOISE.sub(" ", found["rest"]).strip(),
            )
            if word.startswith("if") or (word in ("elif", "else", "endif") and len(self.stack) > floor):
                self._write(self._conditional(word, rest, written, text, start), (line, header))
            elif word == "include" and self.stack[-1].kept:
                self._include(rest, written, path, (line, header), depth)
            elif not (word == "pragma" and rest == "once" and included_at is not None):
                self._define(word, rest)
                copy(written)
            line, done = line + written.count("\n"), found.end()
        copy(text[done:])
        del self.stack[floor:]

    def _write(self, text: str, origin: _Line) -> None:
        self.pieces.append(text)
        self.source.origins += [origin] * text.count("\n")

    def _define(self, word: str, rest: str) -> None:
        if word in ("define", "undef") and self.stack[-1].taken and (name := re.match(r"\w+", rest)):
            self.macros.pop(name[0], None)
            if word == "define":
                self.macros[name[0]] = rest[name.end() :]

    def _include(self, rest: str, written: str, path: str, origin: _Line, depth: int) -> None:
        name, is_local = rest[1:-1].encode("latin-1").decode(errors="replace"), rest.startswith('"')
        replacement = self.mappings.header(name)
        header = self._find(name, path) if replacement is None and is_local else None
        if replacement is not None:
            self.changes += 1
            self._write(f"#include {replacement}\n" if replacement else "", origin)
        elif header and depth < _MAX_INCLUDE_DEPTH and self.stack[-1].taken:
            self.inline(*header, written, origin, depth)
        else:
            self._write(written, origin)
            if self.stack[-1].taken and not _C_HEADER.fullmatch(name):
                self.source.foreign.append(Include(name, origin_of(origin), is_local))

    def _find(self, name: str, including: str) -> tuple[str, bytes] | None:
        for candidate in dict.fromkeys((posixpath.join(posixpath.dirname(including), name), name)):
            path = posixpath.normpath(candidate)
            if self.read_header and (content := self.read_header(path)) is not None:
                return path, content
        return None

    def inline(self, path: str, content: bytes, written: str, origin: _Line, depth: int) -> None:
        if path in self.once:
            return
        if re.search(
            rb"#\s*pragma\s+once|#\s*if(?:ndef|\s*!\s*defined)[\s(]+(\w+)[\s)]+#\s*define\s+\1\b", content
        ):
            self.once.add(path)
        begin, end = header_marks(path)
        changes = self.changes
        self._write(begin, origin)
        self.read(content, path, origin_of(origin).line, depth + 1)
        self._write(end, origin)
        if changes == self.changes and depth == 0:
            self.source.untouched.append((path, written))

    def _conditional(self, word: str, rest: str, written: str, text: str, offset: int) -> str:
        """Steps into or out of a branch, and returns the directive to write for it."""
        if word == "endif":
            return written if self.stack.pop().written else ""
        if word.startswith("if"):
            outer = self.stack[-1]
            self.stack.append(_Conditional(set(outer.current), outer.kept, outer.taken))
        group = self.stack[-1]
        condition = {"ifdef": f"defined({rest})", "ifndef": f"!defined({rest})", "else": "1"}.get(word, rest)
        # A branch for SYCL would come alive under the new compiler, beside code that was not written for it.
        condition, about_sycl = _SYCL_TEST.subn(_balanced_zero, condition)
        about_cuda = bool(about_sycl) or not self.compiler.keys().isdisjoint(re.findall(r"\w+", condition))
        sure = self._sure_passes(condition, text, offset) if about_cuda or word == "else" else None
        group.taken = group.outer_taken and not group.was_taken and evaluate(condition, self.macros)
        group.was_taken |= group.taken
        group.current = set(group.passes) if sure is None else group.passes & sure
        group.passes -= sure or set()
        group.kept = group.outer_kept and bool(group.current)
        self.changes += about_cuda
        if not group.kept or (sure is not None and not group.passes and not group.written):
            return ""
        opening = "#elif" if group.written else "#if"
        group.written = True
        self.source.taken.append(group.taken)
        if sure is not None and group.passes:
            return _PASS_TESTS[opening, True in sure]
        if not about_cuda and (word.startswith("if") or opening == "#elif"):
            return written
        return "#else\n" if sure is not None else f"{opening} {with_values(condition, self.compiler)}\n"

    def _sure_passes(self, condition: str, text: str, offset: int) -> set[bool] | None:
        """The passes in which the condition holds, or None if that depends on the build."""
        verdicts = [{evaluate(condition, self.macros, unknown) for unknown in (0, 1)}] * 2
        if "__CUDA_ARCH__" in condition and not _in_device_function(text, offset):
            host = {name: value for name, value in self.macros.items() if name != "__CUDA_ARCH__"}
            without = re.sub(r"defined\s*\(?\s*__CUDA_ARCH__\s*\)?|__CUDA_ARCH__", _balanced_zero, condition)
            verdicts[0] = {evaluate(without, host, unknown) for unknown in (0, 1)}
        if any(len(verdict) > 1 for verdict in verdicts):
            return None
        return {on_device for on_device in (False, True) if True in verdicts[on_device]}


def _balanced_zero(found: re.Match[str]) -> str:
    return "0" + ")" * (found[0].count(")") - found[0].count("("))


def _in_device_function(text: str, offset: int) -> bool:
    """Whether the offset is surely in a body that the host never runs."""
    window = text[max(offset - 20_000, 0) : offset]
    marker = max(window.rfind("__global__"), window.rfind("__device__"))
    head, brace, body = window[window.rfind("\n", 0, max(marker, 0)) + 1 :].partition("{")
    if (
        marker < 0
        or not brace
        or re.search(r"__host__|[#;]", head)
        or "__host__" in window[max(marker - 40, 0) : marker]
    ):
        return False
    depth = 1
    return all(depth := depth + (1 if each == "{" else -1) for each in re.findall(r"[{}]", body))
