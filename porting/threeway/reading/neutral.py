"""One statement's words: its atoms, with SYCL's barriers, atomics and runtime calls under CUDA's names."""

import re
from dataclasses import replace
from functools import lru_cache

from porting.threeway.reading.atoms import (
    Atom,
    Atoms,
    Kind,
    call_at,
    closer,
    fuse,
    inside,
    key_at,
    keys,
    opener,
    split,
)
from porting.threeway.reading.expressions import chain

ATOMICS = {
    "atomicAdd": "fetch_add",
    "atomicSub": "fetch_sub",
    "atomicMin": "fetch_min",
    "atomicMax": "fetch_max",
    "atomicAnd": "fetch_and",
    "atomicOr": "fetch_or",
    "atomicXor": "fetch_xor",
    "atomicExch": "exchange",
}
_FETCHES = {f".{method}": name for name, method in ATOMICS.items()}
_FREE_FETCHES = {f"atomic_{method}": name for name, method in ATOMICS.items()}
_EXECUTION_SPACE = re.compile(
    r"__(?:global|device|host|noinline|launch_bounds|dpct_inline)__|SYCL_EXTERNAL|\w+_LAUNCH_BOUNDS\w*"
    r"|[A-Z0-9]+_(?:HOST_)?DEVICE|GPU_LAMBDA"
)
_WRAPPER = re.compile(r"\w*?atomic_?(?:fetch_?)?(add|sub|min|max|and|x?or|exch)\w*", re.IGNORECASE)
_CACHED_LOAD = re.compile(r"(?:__)?ldg|__ld(?:cs|cg|ca|lu|cv)")
_CHECK = re.compile(r".*(?:check|chk|safe|assert|error|call|try).*", re.IGNORECASE)
_RUNTIME = {
    "cudaMemcpyAsync": "cudaMemcpy",
    "cudaMemsetAsync": "cudaMemset",
    "cudaStreamSynchronize": "cudaDeviceSynchronize",
    "cudaThreadSynchronize": "cudaDeviceSynchronize",
    "cudaFreeHost": "cudaFree",
}
_KEPT_ARGUMENTS = {"cudaMemcpy": 3, "cudaMemset": 3, "cudaDeviceSynchronize": 0, "cudaFree": 1}
_QUEUE_METHODS = {
    ".memcpy": "cudaMemcpy",
    ".memset": "cudaMemset",
    ".wait": "cudaDeviceSynchronize",
    ".wait_and_throw": "cudaDeviceSynchronize",
}


def neutral_words(atoms: Atoms) -> list[Atom]:
    if is_buffer_copy(atoms):
        return _buffer_copy(atoms)
    if is_typed_copy(atoms):
        return _typed_copy(atoms)
    words = _without_cached_loads(_without_execution_spaces(atoms))
    if key_at(words, len(words) - 1) == ";":
        words = _runtime_call(_barrier(_without_error_check(words)))
    return _with_cuda_atomics(words)


@lru_cache(maxsize=1 << 14)
def atomic_of(name: str) -> str | None:
    """`atomicAdd` for the name of a wrapper like `atomic_add_global` or `gpuAtomicAdd`."""
    found = _WRAPPER.fullmatch(name)
    return f"atomic{found[1].title()}" if found else None


def is_execution_space(atom: Atom) -> bool:
    return bool(_EXECUTION_SPACE.fullmatch(atom.key))


def _without_execution_spaces(atoms: Atoms) -> list[Atom]:
    words: list[Atom] = []
    at, space = 0, None
    while at < len(atoms):
        atom = atoms[at]
        at += 1
        if (
            atom.key[0] in "_ABCDEFGHIJKLMNOPQRSTUVWXYZ"
            and is_execution_space(atom)
            and _qualifies(atoms, at)
        ):
            space = atom.space if space is None else space
            if "launch_bounds" in atom.key.lower():
                at = closer(atoms, at) + 1
            continue
        if atom.key in ("__forceinline__", "__inline__"):
            atom = replace(atom, key="inline")
        words.append(atom if space is None else replace(atom, space=space))
        space = None
    return words


def _qualifies(atoms: Atoms, following: int) -> bool:
    return following < len(atoms) and (
        atoms[following].kind is not Kind.PUNCTUATION or atoms[following].key == "("
    )


def _without_cached_loads(words: list[Atom]) -> list[Atom]:
    for at in reversed(range(len(words) - 3)):
        if words[at + 1].key != "(" or not _CACHED_LOAD.fullmatch(words[at].key):
            continue
        end = closer(words, at + 1)
        if end == len(words) or (
            at and words[at - 1].kind is not Kind.PUNCTUATION and words[at - 1].key != "return"
        ):
            continue
        if words[at + 2].key == "&":
            words[end - 1] = replace(words[end - 1], wrap_end=words[end].end)
            words[at + 3] = replace(words[at + 3], wrap_start=words[at].start, space=words[at].space)
            words[at : end + 1] = words[at + 3 : end]
        elif (
            key_at(words, at + 3) == "+"
            and words[at + 2].kind is Kind.NAME
            and chain(words[at + 2 : end]).operators == ["+"]
        ):
            base = replace(words[at + 2], wrap_start=words[at].start, space=words[at].space)
            opening, closing = (
                replace(word, key=key, text=key, space="", nest=nest)
                for word, key, nest in ((words[at + 3], "[", 1), (words[end], "]", -1))
            )
            words[at : end + 1] = [
                base,
                opening,
                replace(words[at + 4], space=""),
                *words[at + 5 : end],
                closing,
            ]
        else:
            words[at] = replace(words[at], kind=Kind.PUNCTUATION, key="*", text="*")
    return words


def _without_error_check(words: list[Atom]) -> list[Atom]:
    while len(words) > 6 and _CHECK.fullmatch(words[0].key) and closer(words, 1) == len(words) - 2:
        checked = words[2:-2]
        is_runtime = re.match("cuda[A-Z]", checked[0].key) or key_at(checked, 2) in _QUEUE_METHODS
        if checked[-1].key != ")" or not (is_runtime or _CHECK.fullmatch(checked[0].key)):
            break
        words = [*checked, words[-1]]
    return words


def _barrier(words: list[Atom]) -> list[Atom]:
    found = keys(words)
    is_barrier = found[0] in ("__syncthreads", "__syncwarp", "group_barrier") or found[2:3] == [".barrier"]
    if not is_barrier:
        return words
    of_sub_group = found[0] == "__syncwarp" or any(re.search(r"sub_?group|^sg$", key) for key in found)
    return [fuse(words[:-1], Kind.NAME, "__syncwarp" if of_sub_group else "__syncthreads"), words[-1]]


def _runtime_call(words: list[Atom]) -> list[Atom]:
    """The head keeps the whole call as its parts, for the arguments that the neutral form drops."""
    length, name = 1, _RUNTIME.get(words[0].key, words[0].key)
    if key_at(words, 2) in _QUEUE_METHODS:
        length, name = 3, _QUEUE_METHODS[words[2].key]
    elif name == "free" and len(split(inside(words, 1))) == 2:
        name = "cudaFree"
    if name not in _KEPT_ARGUMENTS or key_at(words, length) != "(":
        return words
    end = closer(words, length)
    if keys(words[end + 1 :]) not in ([";"], [".", ".wait", "(", ")", ";"]):
        return words
    head = fuse(words[:length], Kind.NAME, name)
    head.parts = words
    arguments = split(inside(words, length))[: _KEPT_ARGUMENTS[name]]
    kept = words.index(arguments[-1][-1]) if arguments and arguments[-1] else length
    return [head, *words[length : kept + 1], words[end], words[-1]]


def is_buffer_copy(atoms: Atoms) -> bool:
    """A command group that only copies between an accessor and the host."""
    return key_at(atoms, 2) == ".submit" and keys(atoms).count(".copy") == 1 and keys(atoms).count(";") <= 4


def is_typed_copy(atoms: Atoms) -> bool:
    """`queue.copy(source, target, count)`."""
    if key_at(atoms, 2) != ".copy" or key_at(atoms, len(atoms) - 1) != ";":
        return False
    arguments = call_at(atoms, 2).arguments
    return len(arguments) == 3 and all(arguments)


def _typed_copy(atoms: Atoms) -> list[Atom]:
    """As with a buffer's copy, its words are not in the order of its text."""
    copy = call_at(atoms, 2)
    source, target, _ = copy.arguments
    head = fuse(atoms[:3], Kind.NAME, "cudaMemcpy")
    head.parts = atoms
    comma = copy.parentheses[len(source) + 1]
    return [head, copy.parentheses[0], *target, comma, *source, copy.parentheses[-1], atoms[-1]]


def _buffer_copy(atoms: Atoms) -> list[Atom]:
    """Its words are not in the order of its text, and it has no size. Each accessor stands for its buffer."""
    found = keys(atoms)
    copy = call_at(atoms, found.index(".copy"))
    if len(copy.arguments) < 2 or not all(copy.arguments):
        return list(atoms)
    source, target = (
        atoms[at + 2 : at + 3]
        if len(words) == 1 and key_at(atoms, (at := found.index(words[0].key)) + 1) in ("=", "(", "{")
        else words
        for words in copy.arguments[:2]
    )
    head = fuse(atoms[:3], Kind.NAME, "cudaMemcpy")
    head.parts = atoms
    comma = copy.parentheses[len(copy.arguments[0]) + 1]
    return [head, copy.parentheses[0], *target, comma, *source, copy.parentheses[-1], atoms[-1]]


def _with_cuda_atomics(words: list[Atom]) -> list[Atom]:
    for at in reversed(range(len(words))):
        if at >= len(words):
            continue
        if words[at].key in _FREE_FETCHES:
            length = 1 + len(call_at(words, at).template)
            words[at : at + length] = [fuse(words[at : at + length], Kind.NAME, _FREE_FETCHES[words[at].key])]
        elif words[at].key in _FETCHES and key_at(words, at + 1) == "(":
            _rewrite_fetch(words, at)
    return words


def _rewrite_fetch(words: list[Atom], at: int) -> None:
    """`Ref(x).fetch_add(v)`, and `Ref r(x); r.fetch_add(v)`, become `atomicAdd(&x, v)`."""
    is_named = key_at(words, at - 3) == ";"
    end = at - 4 if is_named else at - 2
    begin = opener(words, end) if key_at(words, end) in (")", "}") else 0
    if begin < 1:
        return
    first = opener(words, begin - 1) - 1 if words[begin - 1].nest < 0 else begin - 1
    first = 0 if is_named else first
    head = fuse(words[first:begin], Kind.NAME, _FETCHES[words[at].key])
    target = words[begin + 1 : end]
    if target[0].key == "*":
        target = target[1:]
    else:
        target = [Atom(Kind.PUNCTUATION, "", "&", target[0].start, target[0].start), *target]
    comma = fuse(words[end : at + 2], Kind.PUNCTUATION, ",")
    words[first : at + 2] = [head, replace(words[begin], key="("), *target, comma]


def is_named_atomic(declaration: Atoms, following: Atoms) -> bool:
    """Whether the first statement declares an atomic reference that the second applies."""
    if key_at(following, 2) not in _FETCHES or key_at(declaration, len(declaration) - 2) not in (")", "}"):
        return False
    return following[0].key in keys(declaration) and any("atomic" in key.lower() for key in keys(declaration))
