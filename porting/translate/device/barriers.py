"""Brings every work-item to every barrier.

CUDA lets a thread that has returned miss a barrier. In SYCL that is undefined, and hangs GPUs. So a return
clears a flag instead, the work between barriers is guarded by it, and the group votes on each branch or loop
that holds a barrier.
"""

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

from porting.translate.device.gates import Gates
from porting.translate.device.graph import Graph, Need, closure
from porting.translate.device.guards import Guards, UnguardableError
from porting.translate.device.statements import Statement
from porting.translate.device.uniformity import Uniformity
from porting.translate.reading.outline import Function

_ROUTE = "keep every work-item running, and guard the work between the barriers with a flag"


class _Flags(NamedTuple):
    """Outermost first. The last one says whether a work-item really is in the current statement."""

    names: tuple[str, ...] = ()
    loop: int = 0
    """The position of the flag that `break` clears."""
    turn: int = 0
    """The position of the flag that `continue` clears."""

    @property
    def current(self) -> str:
        return self.names[-1] if self.names else ""

    def cleared_by(self, jump: str) -> str:
        first = {"return": 0, "break": self.loop, "continue": self.turn}[jump]
        return " = ".join(self.names[first:]) + " = false;"


def converge_barriers(uniformity: Uniformity) -> None:
    graph, program = uniformity.graph, uniformity.program
    helpers = graph.reaches[Need.BARRIER] & graph.references.keys()
    calls = [index for name in helpers for index in graph.references[name] if _runs(uniformity, index)]
    waits: dict[Function, list[int]] = {}
    for index in sorted({*graph.barriers, *calls}):
        if (function := program.device_function(index)) and index > function.body[0]:
            waits.setdefault(function, []).append(index)
    gates = Gates(graph)
    for function in _callers_first(waits, graph):
        own = [
            i for i in waits[function] if not program.code.inactive[i] or uniformity.statements.path(i)[1:]
        ]
        unsafe = next((index for index in own if not uniformity.is_whole_block(index)), 0)
        unsafe = own[0] if own and function.name in gates.names else unsafe
        try:
            if unsafe:
                _Converger(uniformity, function, own, gates).run(unsafe)
        except UnguardableError as error:
            program.expand_macros_in(error.index, error.index + 1)
            line = program.code.origin(unsafe).line
            reason = f"some threads may not reach the barrier on line {line}, and {error}"
            program.refuse(error.index, "a barrier that threads can miss", reason, _ROUTE)
    gates.pass_flags()


def _callers_first(functions: Iterable[Function], graph: Graph) -> list[Function]:
    """A helper is converged once, when it is known whether any caller hands it a flag."""
    return sorted(functions, key=lambda each: -len(closure([each.name], graph.callees)))


def _runs(uniformity: Uniformity, index: int) -> bool:
    code = uniformity.code
    return code.tokens[index] in code.macros or code.call_opener(index) is not None


class _Converger:
    def __init__(self, uniformity: Uniformity, function: Function, waits: list[int], gates: Gates) -> None:
        self.uniformity, self.function, self.waits = uniformity, function, waits
        self.code, self.program = uniformity.code, uniformity.program
        self.guards = Guards(uniformity, function, gates)
        self.is_gated, self.result_type = function.name in gates.names, gates.result_type(function)
        self.result = ""
        """The variable that holds what the function returns, if it returns between barriers."""
        self.vote = f"sycl::any_of_group({uniformity.graph.item_at(function.body[0] + 1)}.get_group(), "
        self.count = 0

    def run(self, first_unsafe: int) -> None:
        code, body = self.code, self.function.body
        statements = self.uniformity.statements.body(self.function).children
        first = min([first_unsafe, *(each.start for each in self.uniformity.early_returns(self.function))])
        first = body[0] if self.is_gated else first
        # A flag that is declared or tested under one `#if` would be missing under another.
        is_conditional = code.has_conditionals(body)
        region = [
            each
            for each in statements
            if each.end > first and (is_conditional or each.start <= self.waits[-1])
        ]
        if not region or code.within("goto", body):
            raise UnguardableError(first, "this function's control flow cannot be followed")
        flags = _Flags()
        returns = [jump for each in region for jump in each.jumps() if jump.kind == "return"]
        if returns or self.is_gated:
            flags = _Flags((self._flag("active"),))
            start, line = self.guards.line_start(region[0].start), f"\n{code.indentation(region[0].start)}"
            opening = [f"bool {flags.current} = true;"] * (not self.is_gated) + self._declare_result(returns)
            if is_conditional:
                code.append(body[0], "".join(line + each for each in opening))
            else:
                code.prepend(start, "".join(each + line for each in opening))
            leave = f"return {self.result or '{}'};" if self._has_result() else "return;"
            if region[-1] is not statements[-1]:
                code.prepend(
                    self.guards.line_start(statements[statements.index(region[-1]) + 1].start),
                    f"if (!{flags.current}) {leave}{line}",
                )
            elif self._has_result():
                code.gaps[body[1] - 1] = line + leave + code.gaps[body[1] - 1]
        self._sequence(region, flags)
        self.uniformity.graph.with_item |= self.uniformity.graph.handed([self.function.name])
        self.program.adapt(
            first, "every work-item now reaches each barrier; flags guard the work between them"
        )

    def _has_result(self) -> bool:
        return self.result_type != ["void"]

    def _declare_result(self, returns: list[Statement]) -> list[str]:
        if not (returns and self._has_result()):
            return []
        words = self.result_type
        if {"auto", "&", "const"} & {*words} or any(word in self.program.mappings for word in words):
            raise UnguardableError(returns[0].start, "the value of this return cannot be kept")
        self.result = self.code.unused("result")
        return [f"{' '.join(words)} {self.result}{{}};"]

    def _flag(self, name: str) -> str:
        self.count += name != "active"
        return self.code.unused(name + (str(self.count) if self.count > 1 else ""))

    def _waits_in(self, start: int, end: int) -> list[int]:
        return self.waits[bisect_left(self.waits, start) : bisect_left(self.waits, end)]

    def _sequence(self, statements: list[Statement], flags: _Flags) -> None:
        run: list[Statement] = []
        for statement in statements:
            has_wait = bool(self._waits_in(statement.start, statement.end))
            if statement.kind == "unreadable":
                raise UnguardableError(statement.start, "this code could not be parsed")
            if not (has_wait or statement.kind in ("declaration", "type") or statement.jumps()):
                run.append(statement)
                continue
            self.guards.run(run, flags.current)
            run = []
            if has_wait:
                self._waiting(statement, flags)
            elif statement.kind == "declaration":
                self.guards.declaration(statement.start, statement.end, flags.current)
            elif statement.kind != "type":
                self._jumping(statement, flags)
        self.guards.run(run, flags.current)

    def _jumping(self, statement: Statement, flags: _Flags) -> None:
        code, jumps = self.code, statement.jumps()
        is_last = {*jumps} <= {*_tails(statement)}
        if not is_last:
            code.wrap((statement.start, statement.end), f"if ({flags.current}) [&] {{ ", " }();")
        elif statement.kind == "if" and len(statement.children) == 1 and statement.parts:
            self.guards.condition(statement.parts[1], flags.current)
        else:
            self.guards.run([statement], flags.current)
        for jump in jumps:
            cleared = flags.cleared_by(jump.kind)
            if jump.end - jump.start <= 2:
                code.replace(jump.start, jump.end, cleared if is_last else f"{{ {cleared} return; }}")
            else:
                code.output[jump.start] = f"{{ {self.result} =" if self.result else "{"
                code.output[jump.end - 1] = f"; {cleared}{'' if is_last else ' return;'} }}"

    def _waiting(self, statement: Statement, flags: _Flags) -> None:
        if statement.kind == "block":
            self._sequence(statement.children, flags)
        elif statement.kind == "if" and not self.guards.only_votes(self._waits_in(*statement.head)):
            self.guards.hoist(statement, self._waits_in(*statement.head))
        elif statement.kind in ("if", "loop") and statement.parts:
            (self._branch if statement.kind == "if" else self._loop)(statement, statement.parts[1], flags)
        elif statement.children:
            raise UnguardableError(statement.start, "this statement's form cannot be made uniform")
        else:
            self.guards.wait(statement, self._waits_in(statement.start, statement.end), flags.current)

    def _body(self, statement: Statement, flags: _Flags, opening: str = "") -> None:
        if statement.kind != "block":
            self.code.wrap((statement.start, statement.end), f"{{ {opening}", " }")
        elif opening:
            self.code.append(
                statement.start, f"\n{self.code.indentation(statement.start + 1)}{opening.strip()}"
            )
        self._sequence(statement.children if statement.kind == "block" else [statement], flags)

    def _decide(self, condition: tuple[int, int], flag: str, before: str, after: str) -> None:
        self.code.wrap(condition, before, after)
        self.guards.condition(condition, flag, self._waits_in(*condition))

    def _branch(self, statement: Statement, condition: tuple[int, int], flags: _Flags) -> None:
        code, arms = self.code, [flags] * 2
        if not self.uniformity.is_uniform(statement):
            taken, other = self._flag("taken"), self._flag("not_taken") if statement.children[1:] else ""
            arms = [flags._replace(names=(*flags.names, name)) for name in (taken, other)]
            if other:
                rest = " && ".join(filter(None, (flags.current, f"!{taken}")))
                code.wrap((statement.start, statement.end), "", " }")
                code.replace(statement.start, statement.start + 2, f"{{ bool {taken} = ")
                self._decide(condition, flags.current, "", f", {other} = {rest}; if ({self.vote}{taken})")
                code.output[statement.children[0].end] = f"if ({self.vote}{other}))"
            else:
                self._decide(condition, flags.current, f"bool {taken} = ", f"; {self.vote}{taken})")
        elif flags.current and code.tokens[statement.start + 1] != "constexpr":
            self._decide(condition, flags.current, self.vote, ")")
        for child, arm in zip(statement.children, arms, strict=False):
            self._body(child, arm)

    def _loop(self, statement: Statement, condition: tuple[int, int], flags: _Flags) -> None:
        code, opening = self.code, ""
        first, _, step = statement.parts or (condition, condition, condition)
        jumps = {jump.kind for child in statement.children for jump in child.jumps()}
        outer, decision = flags.current, self.vote
        if not self.uniformity.is_uniform(statement) or jumps - {"return"}:
            looping = self._flag("looping")
            flags = _Flags((*flags.names, looping), len(flags.names))
            start = self.guards.line_start(statement.start)
            code.wrap(
                (start, statement.end),
                f"{{ bool {looping} = {outer or 'true'};\n{code.indentation(start)}",
                " }",
            )
            decision += f"{looping} = "
        if flags.current and condition[0] == condition[1]:
            code.prepend(condition[0], f" {self.vote}{flags.current})")
        elif flags.current:
            self._decide(condition, flags.current, decision, ")")
        self.guards.loop_parts(first, step, outer, flags.current)
        if "continue" in jumps:
            turn = self._flag("in_turn")
            opening = f"bool {turn} = {flags.current}; "
            flags = _Flags((*flags.names, turn), flags.loop, len(flags.names))
        for child in statement.children:
            self._body(child, flags, opening)


def _tails(statement: Statement) -> list[Statement]:
    """The statements after which this one is surely over."""
    last = {"block": statement.children[-1:], "if": statement.children}.get(statement.kind)
    return [statement] if last is None else [tail for child in last for tail in _tails(child)]
