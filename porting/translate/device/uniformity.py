"""Works out where the threads of a block, or the lanes of a warp, may have gone different ways.

Every question is about what something depends on: a variable on what is written to it, a branch on its
condition, a parameter on its arguments. The answer is the most varying thing that can be reached, and only
what a barrier or a collective asks about is ever looked at.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from porting.translate.device.graph import Graph, Need
from porting.translate.device.statements import Statement, Statements, is_written
from porting.translate.program import Program
from porting.translate.reading.code import Range, is_name
from porting.translate.reading.outline import Declaration, Function, Kind, Lambda
from porting.translate.sites import Site

UNIFORM, PER_WARP, VARYING = 0, 1, 2

_Question = tuple[Callable[[Any], Iterable["_Cause"]], Any]
_Cause = int | _Question
"""A level, or a method and the argument for which it lists further causes."""

_SAME_IN_BLOCK = frozenset(["__syncthreads_count", "__syncthreads_or", "__syncthreads_and"])
_SAME_IN_WARP = frozenset(["__any_sync", "__all_sync", "__ballot_sync"])
_OWN_RESULT = (
    "atomic",
    "__shfl",
    "__match",
    "__reduce",
    "__active",
    "__ballot",
    "__any",
    "__all",
    "__uni",
    "cub::",
)
_OWN_IN_GROUP = ("reduce", "_scan", "thread_rank", "labeled_partition", "binary_partition", "_threads")
_OWN_MEMBERS = ("thread_rank", "thread_index", "meta_group_rank", "shfl", "ballot", "any", "all", "match_")
_WARP_PICKS = frozenset([("/", "32"), ("/", "warpSize"), (">>", "5"), ("<", "32"), ("<", "warpSize")])
_FULL_MASK = re.compile(
    r"\(*(?:\((?:unsigned|uint32_t|unsignedint)\))?(?:0xffffffff|~0|-1|4294967295|uint32?_max)[ul]*\)*"
)
_SHORT_CIRCUITS = frozenset(["?", "&&", "||"])
_CONTROL = _SHORT_CIRCUITS | {"if", "for", "while", "switch"}


class Uniformity:
    def __init__(self, graph: Graph, sites: list[Site]) -> None:
        self.graph, self.program, self.code, self.tokens = graph, graph.program, graph.code, graph.code.tokens
        self.statements = Statements(graph.program)
        self._sites = {site.start: site for site in sites}
        self._answers: dict[tuple[str, object], int] = {}
        self._whole_warps: dict[int, bool] = {}
        for name in (graph.reaches[Need.WARP] | graph.reaches[Need.BARRIER]) & graph.functions.keys():
            self._expose_macros(name)

    def is_whole_warp(self, index: int) -> bool:
        """Whether every lane of the sub-group surely gets to this token together."""
        if index not in self._whole_warps:
            self._whole_warps[index] = self._solve((self._arrival, index)) <= PER_WARP
        return self._whole_warps[index]

    def is_whole_block(self, index: int) -> bool:
        """Whether all the threads that call the function get to this token together."""
        return self._solve((self._within_function, index)) == UNIFORM

    def is_uniform(self, branch: Statement) -> bool:
        """Whether the threads that get to an `if` or a loop all decide alike."""
        return self._solve((self._decision, branch)) == UNIFORM

    def splits_warp(self, branch: Statement) -> bool:
        return self._solve((self._decision, branch)) == VARYING

    def early_returns(self, function: Function) -> list[Statement]:
        returns = self.statements.returns(function)
        return [each for each in returns if self._solve((self._control, each.start)) > UNIFORM]

    def _solve(self, question: _Question) -> int:
        method, argument = question
        key = (method.__name__, argument)
        level, seen, stack = UNIFORM, {key}, [(key, iter(method(argument)))]
        while stack and level < VARYING:
            cause = next(stack[-1][1], None)
            if cause is None:
                stack.pop()
            elif isinstance(cause, int):
                level = max(level, cause)
            elif (key := (cause[0].__name__, cause[1])) in self._answers:
                level = max(level, self._answers[key])
            elif key not in seen:
                seen.add(key)
                stack.append((key, iter(cause[0](cause[1]))))
        self._answers.update(dict.fromkeys(seen if level == UNIFORM else (each for each, _ in stack), level))
        return level

    def _expose_macros(self, caller: str) -> None:
        """Has the macros expanded that hold a return, a guarded barrier or a per-thread variable."""
        reaches = self.graph.reaches
        for name in self.graph.callees[caller] & self.code.macros.keys():
            body = self.code.body(self.code.macros[name][0])
            guards_barrier = name in reaches[Need.BARRIER] and ("if" in body or "for" in body)
            declares = name in reaches[Need.THREAD] and "=" in body and "for" not in body and "{" not in body
            if "return" in body or guards_barrier or declares:
                self.program.in_the_way.add(name)

    def _arrival(self, index: int) -> Iterator[_Cause]:
        node = self.graph.node(index)
        if isinstance(self.statements.owner(index), Lambda):
            yield VARYING  # Nothing shows which lanes call it.
        elif not self.code.place[index]:
            yield self._within_function, index
        elif any(not _CONTROL.isdisjoint(self.code.body(macro)) for macro in self.code.macros.get(node, ())):
            yield VARYING
        yield self._entry, node

    def _entry(self, name: str) -> Iterator[_Cause]:
        uses = self.graph.references.get(name)
        if uses and name in self.graph.takes_context:
            yield from ((self._arrival, use) for use in uses)
        elif uses is not None or not name:
            yield VARYING

    def _within_function(self, index: int) -> Iterator[_Cause]:
        path, owner = self.statements.path(index), self.statements.owner(index)
        if not owner or any(each.kind == "unreadable" for each in path):
            yield VARYING
            return
        yield self._control, index
        if isinstance(owner, Lambda):
            yield self._within_function, owner.start
        start, _ = path[-1].part_at(index)
        if not _SHORT_CIRCUITS.isdisjoint(self.tokens[start:index]):
            yield (
                self._value,
                (start, next((at for at in range(index, start, -1) if self._is_skippable(index, at)), start)),
            )
        reach = next((each.end for each in path if each.kind == "loop"), index)
        if any(self.code.within(word, (owner.body[0], reach)) for word in ("return", "goto")):
            returns = self.statements.returns(owner)
            yield self._gone, (owner, bisect_left(returns, reach, key=lambda each: each.start))

    def _is_skippable(self, index: int, operator: int) -> bool:
        if self.tokens[operator] not in _SHORT_CIRCUITS:
            return False
        return index < self.code.match.get(self.code.enclosing_opener(operator) or -1, self.code.size)

    def _gone(self, first_returns: tuple[Function | Lambda, int]) -> Iterator[_Cause]:
        function, count = first_returns
        if count:
            yield self._control, self.statements.returns(function)[count - 1].start
            yield self._gone, (function, count - 1)

    def _control(self, index: int) -> Iterator[_Cause]:
        for each in self.statements.path(index):
            is_inside = not each.head[0] <= index < each.head[1]
            repeats = each.kind == "loop" and not (each.parts and index < each.parts[0][1])
            if each.kind in ("if", "switch", "loop") and (is_inside or repeats):
                yield self._decision, each

    def _decision(self, branch: Statement) -> Iterator[_Cause]:
        yield self._value, branch.parts[1] if branch.parts else branch.head
        if branch.kind != "if" and not {"break", "continue"}.isdisjoint(
            self.tokens[branch.start : branch.end]
        ):
            jumps = (jump for child in branch.children for jump in child.jumps() if jump.kind != "return")
            yield from ((self._control, jump.start) for jump in jumps)

    def _value(self, span: Range) -> Iterator[_Cause]:
        tokens, (index, end) = self.tokens, span
        if "threadIdx" in tokens[index:end]:
            direct = tokens.index("threadIdx", index)
            if "(" not in tokens[index:direct] and not self._picks_warp(direct, direct + 3):
                yield VARYING
        while index < end:
            if not is_name(tokens[index]):
                index += 1
            elif site := self._sites.get(index):
                causes, index = self._site(site)
                yield from causes
            else:
                causes, index = self._name(index)
                yield from causes

    def _site(self, site: Site) -> tuple[list[_Cause], int]:
        """The causes, and the next token that can add any."""
        name, after = site.name, self.code.skip(site.opener) if site.opener else site.end
        if name == "threadIdx":
            return [PER_WARP if self._picks_warp(site.start, site.end + 2) else VARYING], after
        if name in _SAME_IN_BLOCK:
            return [], after
        if name in _SAME_IN_WARP:
            return [PER_WARP, *((self._value, mask) for mask in self.code.arguments(site.end)[:1])], after
        return [VARYING] * (name.startswith(_OWN_RESULT) or name.endswith(_OWN_IN_GROUP)), site.end

    def _name(self, index: int) -> tuple[list[_Cause], int]:
        graph, name = self.graph, self.tokens[index]
        is_member = self.tokens[index - 1] in (".", "->")
        declaration = None if is_member else self.program.outline.find(index)
        if declaration and declaration.kind is not Kind.FUNCTION and name not in self.code.macros:
            is_x = self.tokens[slice(*declaration.value)] == ["threadIdx", ".", "x"]
            if is_x and self._picks_warp(index, index + 1) and not any(self._writes(declaration)):
                return [PER_WARP], index + 1
            value = self._latest_value(declaration, index)
            return [(self._value, value) if value else (self._variable, declaration)], index + 1
        if name in graph.functions and name in graph.reaches[Need.BARRIER]:
            return [(self._result, name)], self.code.skip(self.code.call_opener(index) or index)
        if name in graph.reaches[Need.THREAD] and name in graph.references:
            return [VARYING], index + 1
        if name in self.code.macros:
            return [(self._named_by_macro, (name, index))], index + 1
        return [VARYING] * (
            index in graph.barriers or (is_member and name.startswith(_OWN_MEMBERS))
        ), index + 1

    def _latest_value(self, declaration: Declaration, use: int) -> Range | None:
        """What a variable was given by a statement that every thread runs on its way to this use."""
        code, tokens = self.code, self.tokens
        earlier = code.within(tokens[use], (declaration.end, use))
        write = next((i for i in reversed(earlier) if is_written(self.program, i, declaration)), None)
        if not write or tokens[write + 1] != "=" or tokens[write - 1] not in (";", "{", "}"):
            return None
        path, function = self.statements.path(write), self.program.device_function(declaration.index)
        if not function or not path[1:] or path[-2].kind != "block" or not path[-1].end <= use < path[-2].end:
            return None
        is_straight = (
            all(each.kind != "loop" for each in self.statements.path(use)[len(path) - 1 :])
            and all(self.statements.owner(index) is function for index in (use, *self._writes(declaration)))
            and not (code.within("goto", function.body) or code.has_conditionals(function.body))
        )
        is_own = self.program.outline.find(write) is declaration and not declaration.is_reference
        is_plain = is_straight and is_own and not self._has_alias(declaration)
        return (write + 2, path[-1].end) if is_plain else None

    def _named_by_macro(self, use: tuple[str, int]) -> Iterator[_Cause]:
        name, index = use
        macro = self.code.macros[name][-1]
        for word in set(self.code.body(macro)).difference(macro.parameters or ()):
            if word in self.code.macros:
                yield self._named_by_macro, (word, index)
            elif declaration := self.program.outline.find(index, word):
                yield self._variable, declaration

    def _result(self, name: str) -> Iterator[_Cause]:
        """A reduction gives the whole block one value, however its arguments vary."""
        for function in self.graph.functions[name]:
            for each in self.statements.returns(function):
                yield from ((self._control, each.start), (self._value, (each.start, each.end)))

    def _variable(self, declaration: Declaration) -> Iterator[_Cause]:
        function = self.program.device_function(declaration.index)
        if declaration.kind is Kind.FIELD:
            yield from self._field(declaration)
        if not function or "__shared__" in self.tokens[declaration.statement[0] : declaration.start]:
            return
        path = self.statements.path(declaration.index)
        if self._has_alias(declaration) or (
            declaration.kind is Kind.VARIABLE
            and not self.graph.reaches[Need.THREAD].isdisjoint(self.tokens[slice(*declaration.type)])
        ):
            yield VARYING
        if declaration in function.parameters:
            yield from self._arguments(function, declaration)
        elif declaration.kind is Kind.PARAMETER:
            yield VARYING
        elif path:
            is_plain = declaration.kind is Kind.VARIABLE and path[-1].kind != "loop"
            yield (
                self._value,
                declaration.value if is_plain or path[-1].parts else path[-1].part_at(declaration.index),
            )
        for index in self._writes(declaration):
            for each in self.statements.path(index)[-1:]:
                parts = self.code.split(*each.part_at(index))
                yield from ((self._value, part) for part in parts if part[0] <= index < part[1])
                yield self._control, index
            if isinstance(owner := self.statements.owner(index), Lambda) and declaration.index < owner.start:
                yield VARYING
            callee = self.tokens[(self.code.enclosing_opener(index) or 0) - 1]
            yield VARYING if callee in self.graph.reaches[Need.THREAD] else UNIFORM

    def _field(self, declaration: Declaration) -> Iterator[_Cause]:
        """A member that a method names is as varying as any object that the class's methods are called on."""
        if not {"static", "constexpr"}.isdisjoint(self.tokens[slice(*declaration.statement)]):
            return
        yield self._value, declaration.value
        for index in self.program.outline.uses(declaration):
            function = self.program.device_function(index)
            if function and (index < function.body[0] or is_written(self.program, index, declaration)):
                yield from ((self._value, each.part_at(index)) for each in self.statements.path(index)[-1:])
                yield self._value, (index + 1, self.code.skip(index + 1))
            for use in self.graph.references.get(function.name, ()) if function else ():
                if self.tokens[use - 1] in (".", "->"):
                    yield self._value, (self.code.operand_start(use - 1), use - 1)
                else:
                    yield from ((self._value, each.part_at(use)) for each in self.statements.path(use)[-1:])

    def _has_alias(self, declaration: Declaration) -> bool:
        """Whether a pointer or a reference that can write it is kept under another name."""
        tokens = self.tokens
        for index in self.program.outline.uses(declaration):
            is_address = tokens[index - 1] == "&"
            equals = index - 1 - is_address
            other = self.program.outline.find(equals - 1) if tokens[equals] == "=" else None
            if other and tokens[other.statement[0]] != "const":
                is_bound = other.is_reference and other.index == equals - 1
                if is_bound or ((is_address or declaration.rank) and (other.pointers or is_address)):
                    return "__shared__" not in tokens[slice(*declaration.statement)]
        return False

    def _writes(self, declaration: Declaration) -> Iterator[int]:
        if self.tokens[declaration.statement[0]] in ("const", "constexpr") and not declaration.pointers:
            return iter(())
        return (
            index
            for index in self.program.outline.uses(declaration)
            if is_written(self.program, index, declaration)
        )

    def _arguments(self, function: Function, parameter: Declaration) -> Iterator[_Cause]:
        position = sum(end <= parameter.index for _, end in self.code.arguments(function.opener))
        for index in self.graph.references.get(function.name, ()):
            opener = self.code.call_opener(index)
            for given in self.code.arguments(opener)[position : position + 1] if opener else ():
                yield VARYING if self.code.place[index] else (self._value, given)

    def _picks_warp(self, start: int, end: int) -> bool:
        """Whether the x index here is only divided by, or compared with, the size of a warp."""
        code, tokens = self.code, self.tokens
        macro = code.macro(tokens[end + 1], end)
        operand = "".join(code.body(macro)) if macro else tokens[end + 1]
        is_alone = tokens[start - 1] in ("(", "=", "&&") and tokens[end + 2] in (")", ";", ",", "==", "&&")
        is_x = tokens[end - 1] == "x" or end == start + 1
        return (
            (tokens[end], operand) in _WARP_PICKS
            and is_alone
            and is_x
            and self.graph.node(start) not in self.graph.shaped
        )


def is_full_mask(program: Program, span: Range, depth: int = 0) -> bool:
    code, (start, end) = program.code, span
    if end == start + 1 and depth < 4:
        macros, declaration = code.macros.get(code.tokens[start], []), program.outline.find(start)
        if len(macros) == 1:
            return is_full_mask(program, macros[0].body, depth + 1)
        if declaration and declaration.kind is Kind.VARIABLE:
            is_fixed = not {"const", "constexpr"}.isdisjoint(code.tokens[slice(*declaration.statement)])
            return is_fixed and is_full_mask(program, declaration.value, depth + 1)
    return bool(_FULL_MASK.fullmatch("".join(code.tokens[start:end]).lower()))
