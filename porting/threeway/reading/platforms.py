"""CUDA code that has no meaning in SYCL: branches for other GPUs, headers, and error bookkeeping."""

import re
from collections.abc import Iterator

from porting.threeway.reading.atoms import Atoms, key_at, keys, unwrapped
from porting.threeway.reading.expressions import chain
from porting.threeway.reading.model import Piece, Role, Routine, Source

_OTHER_PLATFORM = re.compile(r"\w*(?<![A-Z])(?:ROCM|HIP|HIPCC|MUSA|AMD|RDNA\d?|CDNA\d?|GCN)(?![A-Z])\w*")
_TOOLKIT_VERSION = re.compile(r"CUDA(?:RT)?_VERSION|CUB_VERSION|__CUDACC_VER\w+")
_BOOKKEEPING = re.compile(
    r"cuda(?:GetLastError|PeekAtLastError|FuncSet\w+|DeviceReset|DeviceSet\w+|Profiler\w+)"
    r"|\w*CUDA\w*LAUNCH_CHECK|\w*CUDAGuard|nvtx\w+|cu(?:blas|sparse|solver\w*|dnn)(?:Lt)?Destroy"
)
LAST_ERROR = frozenset(["cudaGetLastError", "cudaPeekAtLastError"])
_CUDA_HEADER = re.compile(
    r"(?:^|[/_])(?:cuda|cub|thrust|hip|nvtx)|^(?:cu(?:blas|rand|sparse|solver|fft|dnn|Complex)|cooperative_groups|mma\.|THC/)"
)


def mark_foreign(source: Source) -> None:
    for routine in source.top.walk():
        # For each open `#if`: whether it is decided, whether a branch was taken, and whether this is it.
        open_conditions: list[tuple[bool, bool, bool]] = []
        foreign = set()
        for piece in routine.pieces:
            is_decided = piece.role is Role.DIRECTIVE and _track(open_conditions, piece)
            if is_decided or not all(is_live for _, _, is_live in open_conditions):
                foreign.add(piece)
        foreign.update(_error_handling(routine))
        for piece in foreign:
            is_whole = (
                piece.partner is None
                or piece.partner in foreign
                or not (piece.brace or piece.role is Role.CLOSE)
            )
            for half in (piece, piece.partner or piece) if is_whole else ():
                half.role = Role.FOREIGN


def _error_handling(routine: Routine) -> Iterator[Piece]:
    """Asking for the last error, and acting on it. SYCL throws instead."""
    pieces = routine.pieces if "cudaSuccess" in routine.names and not routine.is_scope else []
    for piece in (piece for piece in pieces if piece.names & LAST_ERROR):
        users = [p for p in pieces[piece.index + 1 :] if set(piece.declares) & p.names] or [piece]
        tests = [
            p for p in users if p.head == "if" and {"!=", "cudaSuccess"} <= set(keys(p.words)) and p.partner
        ]
        blocks = [pieces[test.index : test.partner.index + 1] for test in tests if test.partner]
        inside = {inner for block in blocks for inner in block}
        are_plain = all(len(test.words) < 9 for test in tests) and not any(
            other.head == "else" for block in blocks for other in pieces[block[-1].index + 1 :][:1]
        )
        if tests and are_plain and inside.issuperset(users):
            yield from (piece, *inside)


def _track(conditions: list[tuple[bool, bool, bool]], piece: Piece) -> bool:
    """Whether this directive belongs to a decided condition."""
    head = piece.atoms[0].key
    if head.startswith("#if"):
        truth = _truth(piece.atoms[1:])
        truth = not truth if head == "#ifndef" and truth is not None else truth
        conditions.append((truth is not None, bool(truth), truth is not False))
        return truth is not None
    if not conditions or not head.startswith(("#el", "#endif")):
        return False
    is_decided, was_taken, _ = conditions.pop()
    if head != "#endif":
        is_live = not was_taken and _truth(piece.atoms[1:]) is not False
        conditions.append((is_decided, was_taken or is_live, is_live) if is_decided else (False, False, True))
    return is_decided


def _truth(words: Atoms) -> bool | None:
    """For a current toolkit and no particular GPU; None if that does not settle it."""
    words = unwrapped(words)
    parts = chain(words)
    symbol = parts.operators[0] if parts.operators else ""
    if symbol in ("&&", "||"):
        values, deciding = [_truth(operand) for operand in parts.operands], symbol == "||"
        return deciding if deciding in values else None if None in values else not deciding
    if symbol in ("<", "<=", ">", ">="):
        subject = key_at(unwrapped(parts.operands[0]), 0)
        is_low = subject == "__CUDA_ARCH__" or bool(_OTHER_PLATFORM.fullmatch(subject))
        return (symbol[0] == "<") == is_low if is_low or _TOOLKIT_VERSION.fullmatch(subject) else None
    if symbol or not words:
        return None
    if words[0].key in ("!", "defined"):
        value = _truth(words[1:])
        return value if value is None or words[0].key == "defined" else not value
    return (
        True
        if _TOOLKIT_VERSION.fullmatch(words[0].key)
        else False
        if _OTHER_PLATFORM.fullmatch(words[0].key)
        else None
    )


def is_cuda_only(piece: Piece) -> bool:
    if piece.role is Role.FOREIGN:
        return True
    if piece.head == "#include":
        path = key_at(piece.words, 1)
        return path.startswith("<") and bool(_CUDA_HEADER.search(path[1:]))
    if piece.head == "#pragma":
        return key_at(piece.words, 1).startswith(("nv_", "diag_", "hd_warning"))
    return piece.role is Role.STATEMENT and any(_BOOKKEEPING.fullmatch(key) for key in keys(piece.words[:4]))
