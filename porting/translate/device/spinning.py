"""Loops that wait for another thread. CUDA lets that thread run meanwhile, and SYCL does not promise to."""

from porting.translate.device.statements import ASSIGNMENTS, Statement
from porting.translate.device.uniformity import Uniformity
from porting.translate.reading.code import is_name

_LOCKING = ("atomicCAS", "atomicCAS_block", "atomicExch", "atomicExch_block")
_IDLE = frozenset(["__nanosleep", "__threadfence", "__threadfence_block", "continue"])


def refuse_spinning(uniformity: Uniformity) -> None:
    program, code = uniformity.program, uniformity.code
    for index in code.uses(*_LOCKING):
        if _takes_lock(uniformity, index) and not _is_one_lane(uniformity, index, set()):
            reason = "lanes of a sub-group that wait for each other's lock may never finish"
            program.refuse(index, "a spin lock", reason, "let one lane take it, or use a lock-free loop")
    for index in code.uses("while"):
        loop = uniformity.statements.path(index)[-1:]
        if loop and loop[0].kind == "loop" and _only_waits(uniformity, loop[0]):
            _report_wait(uniformity, loop[0])


def _only_waits(uniformity: Uniformity, loop: Statement) -> bool:
    tokens = uniformity.tokens
    condition = tokens[slice(*loop.head)]
    body = (word for each in loop.children for word in tokens[each.start : each.end] if is_name(word))
    return _IDLE.issuperset(body) and ASSIGNMENTS.isdisjoint(condition) and not {*_LOCKING} & {*condition}


def _report_wait(uniformity: Uniformity, loop: Statement) -> None:
    program, tokens = uniformity.program, uniformity.tokens
    if any(_is_polled_in_block(uniformity, index) for index in range(*loop.head)):
        reason = "a work-item that waits for another of its group may keep it from running"
        program.refuse(loop.start, "a busy wait", reason, "a barrier")
    elif "gridDim" in tokens[slice(*loop.head)]:
        reason = "SYCL has no barrier across work-groups"
        program.refuse(loop.start, "a busy wait", reason, "two kernels, or sycl_ext_oneapi_root_group")
    else:
        program.adapt(loop.start, "this wait ends only if the device runs the other work-group meanwhile")


def _is_polled_in_block(uniformity: Uniformity, index: int) -> bool:
    tokens, declaration = uniformity.tokens, uniformity.program.outline.find(index)
    words = tokens[declaration.statement[0] : declaration.index] if declaration else []
    return "__shared__" in words and ("volatile" in words or tokens[index - 1] in ("&", "(", ")"))


def _takes_lock(uniformity: Uniformity, index: int) -> bool:
    """Whether a loop tries to swap in a constant until it succeeds, or gives the same word back inside."""
    code, tokens = uniformity.code, uniformity.tokens
    address, *values = ([tokens[slice(*each)] for each in code.arguments(index + 1)]) or [[]]
    if not all(len(each) == 1 and each[0][:1].isdigit() for each in values):
        return False
    for loop in (each for each in uniformity.statements.path(index) if each.kind == "loop"):
        if any(tokens[i] in address and tokens[i + 1] in ASSIGNMENTS for i in range(index, loop.end)):
            return False  # It tries another place each time.
        releases = code.within("atomicExch", (index + 1, loop.end))
        if loop.head[0] <= index < loop.head[1] or (
            tokens[loop.start] != "for"
            and any(tokens[i + 2 : i + 2 + len(address)] == address for i in releases)
        ):
            return True
    return False


def _is_one_lane(uniformity: Uniformity, index: int, seen: set[str]) -> bool:
    for branch in uniformity.statements.path(index):
        if branch.kind == "if" and branch.head[1] <= index and uniformity.splits_warp(branch):
            condition = uniformity.tokens[slice(*branch.head)]
            if ("==" in condition or condition[0] == "!") and "||" not in condition:
                return True
    node = uniformity.graph.node(index)
    if node in seen or not uniformity.graph.references.get(node):
        return False
    seen.add(node)
    return all(_is_one_lane(uniformity, use, seen) for use in uniformity.graph.references[node])
