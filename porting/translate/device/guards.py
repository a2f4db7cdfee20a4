"""Edits that keep a work-item from doing anything while its flag is clear. With no flag, there are none."""

import re
from collections.abc import Sequence

from porting.translate.device.gates import Gates
from porting.translate.device.statements import ASSIGNMENTS, KEYWORDS, Statement
from porting.translate.device.uniformity import Uniformity
from porting.translate.reading.code import Range, is_name
from porting.translate.reading.outline import Declaration, Function, Kind
from porting.translate.reading.types import ARITHMETIC

_PURE = KEYWORDS | {"min", "max", "this_thread_block", "this_grid", "tiled_partition", "thread_rank", "size"}
_PLAIN_WAITS = frozenset(["__syncthreads", "sync", "wait", "wait_prior", "arrive_and_wait", "consumer_wait"])
_PLAIN_WAITS |= {"producer_acquire", "barrier_wait"}
_VOTES = {"__syncthreads_count": "{} && (", "__syncthreads_or": "{} && (", "__syncthreads_and": "!{} || ("}


class UnguardableError(Exception):
    def __init__(self, index: int, reason: str) -> None:
        super().__init__(reason)
        self.index = index


def _out_of_reach(index: int, name: str) -> UnguardableError:
    return UnguardableError(index, f"{name} waits inside, where the flag cannot reach")


class Guards:
    def __init__(self, uniformity: Uniformity, function: Function, gates: Gates) -> None:
        self.uniformity, self.function, self.gates = uniformity, function, gates
        self.program, self.code, self.tokens = uniformity.program, uniformity.code, uniformity.tokens

    def line_start(self, index: int) -> int:
        """The token itself, or the start of the pragmas that belong to it."""
        first = index
        while self.code.place[first - 1]:
            first -= 1
            if self.tokens[first] == "#":
                if self.tokens[first + 1] != "pragma":
                    break
                index = first
        return index

    def run(self, statements: list[Statement], flag: str) -> None:
        if not (statements and flag):
            return
        code, start, end = self.code, self.line_start(statements[0].start), statements[-1].end
        if len(statements) > 1 and code.has_conditionals((start, end)):
            for statement in statements:
                self.run([statement], flag)
        elif (
            len(statements) == 1
            and statements[0].kind == "other"
            and start == statements[0].start
            and self.tokens[start] not in code.macros
        ):
            code.prepend(start, f"if ({flag}) ")
        else:
            indentation = code.indentation(statements[0].start)
            for index in range(start + 1, end):
                if not code.place[index]:
                    code.gaps[index] = re.sub(r"\n(?!\n)", "\n  ", code.gaps[index])
            code.wrap((start, end), f"if ({flag}) {{\n{indentation}  ", f"\n{indentation}}}")

    def condition(self, span: Range, flag: str, waits: Sequence[int] = ()) -> None:
        if waits:
            self.code.wrap(span, "(" if flag else "", f") && {flag}" if flag else "")
            self._votes(span, waits, flag)
        elif flag:
            operators = {self.tokens[index] for index in self.code.top_level(*span)}
            is_tight = operators.isdisjoint(("||", "?", ",", *ASSIGNMENTS)) and operators.isdisjoint(
                self.code.macros
            )
            self.code.wrap(span, f"{flag} && " + "(" * (not is_tight), ")" * (not is_tight))

    def wait(self, statement: Statement, waits: list[int], flag: str) -> None:
        """A statement that holds a barrier runs in every work-item, so it may do nothing else."""
        start, end, graph = statement.start, statement.end, self.uniformity.graph
        name = self.tokens[self.program.namespaces.qualified(waits[0])[1] - 1]
        if not flag or (name in _PLAIN_WAITS and graph.barriers.get(waits[0]) == start and not waits[1:]):
            if not flag and not self.uniformity.is_whole_block(waits[0]):
                raise UnguardableError(waits[0], "the barrier is in part of an expression")
            return
        index, opener = waits[0], self.code.call_opener(waits[0]) or waits[0]
        first, is_last = self.code.operand_start(opener), self.code.skip(opener) == end - 1
        is_value = statement.kind == "declaration" and self.tokens[first - 1] == "="
        is_alone = first == start or (is_value and len(self._declared_in(start, end)) == 1)
        if waits[1:] or not (is_last and is_alone):
            self.hoist(statement, waits)
        elif name in _VOTES:
            self._votes((index, end - 1), waits, flag)
        else:
            self._gate(index, opener, flag)

    def hoist(self, statement: Statement, waits: list[int]) -> None:
        """The refusal stands unless another attempt gets further."""
        path = self.uniformity.statements.path(statement.start)
        is_in_block = path[path.index(statement) - 1].kind == "block"
        for index in waits:
            if self.tokens[index] not in _VOTES and not self.gates.can_take_flag(index):
                raise _out_of_reach(index, self.tokens[index])
        if not self.gates.hoist(statement, waits, is_in_block):
            raise UnguardableError(waits[0], "the barrier is in part of an expression")
        reason, route = "some threads may not reach it", "call it in a statement of its own"
        self.program.refuse(waits[0], self.tokens[waits[0]], reason, route)
        self.gates.names.update(self.gates.graph.functions.keys() & (self.tokens[index] for index in waits))

    def only_votes(self, waits: list[int]) -> bool:
        return all(self.tokens[index] in _VOTES for index in waits)

    def _gate(self, index: int, opener: int, flag: str) -> None:
        if not self.gates.can_take_flag(index):
            raise _out_of_reach(index, self.tokens[index])
        for position, (start, end) in enumerate(self.code.arguments(opener)):
            is_reference = self.gates.takes_reference(index, position)
            if self._is_harmless(start, end, allow_subscript=is_reference):
                continue
            if is_reference:
                raise UnguardableError(start, "this reference is bound by reading memory")
            self.code.wrap((start, end), f"c2s::if_active({flag}, [&] {{ return ", "; })")
        self.gates.give(index, flag)

    def _votes(self, span: Range, waits: Sequence[int], flag: str) -> None:
        start = span[0]
        for index in waits:
            name, closer = self.tokens[index], self.code.skip(index + 1) - 1
            if (
                name not in _VOTES
                or not self._is_harmless(start, index)
                or {"?", "&&", "||"} & {*self.tokens[span[0] : index]}
            ):
                raise _out_of_reach(index, name)
            if flag:
                self.code.wrap((index + 2, closer), _VOTES[name].format(flag), ")")
            start = closer + 1
        if not self._is_harmless(start, span[1]):
            raise UnguardableError(start, "this expression does more than vote")

    def loop_parts(self, first: Range, step: Range, outer: str, inner: str) -> None:
        own = self._declared_in(*first)
        if own:
            self.declaration(*first, outer)
        elif outer and first[0] < first[1]:
            self.code.wrap(first, f"{outer} && (", ", true)")
        # A loop's own counter may run on, as long as nothing is read or divided to advance it.
        own_names = {self.tokens[each.index] for each in own}
        for start, end in self.code.split(*step) if inner else ():
            operators = [index for index in range(start, end) if self.tokens[index] in ASSIGNMENTS]
            is_own = len(operators) == 1 and self.tokens[start + (operators[0] == start)] in own_names
            if not (
                is_own and self._is_harmless(operators[0] + 1, end) and self._divides_safely(operators[0])
            ):
                self.code.wrap((start, end), f"{inner} && (", ", true)")

    def declaration(self, start: int, end: int, flag: str) -> None:
        if not flag or not {"constexpr", "static", "__shared__"}.isdisjoint(self.tokens[start:end]):
            return
        for declaration in self._declared_in(start, end):
            first, last = declaration.value
            if declaration.kind is Kind.UNKNOWN:
                raise UnguardableError(start, "a structured binding lies between")
            if declaration.is_reference:
                if not self._is_harmless(first, last, allow_subscript=True):
                    raise UnguardableError(first, "this reference is bound by reading memory")
            elif not declaration.pointers and self._constructor_acts(declaration):
                raise UnguardableError(
                    declaration.index, "this constructor would run for those that have left"
                )
            elif (
                self.tokens[first] in ("{", "(")
                and self.code.skip(first) == last
                and self.tokens[first - 1] != "="
            ) or self.tokens[first] == "{":
                self._list(first, flag)
            elif not self._is_harmless(first, last):
                self._value(declaration, flag)

    def _constructor_acts(self, declaration: Declaration) -> bool:
        """Whether a constructor of its class does more than compute and store its members."""
        code, tokens, functions = self.code, self.tokens, self.gates.graph.functions
        own = (each for name in tokens[slice(*declaration.type)] for each in functions.get(name, ()))
        for function in (each for each in own if "operator" not in tokens[each.start : each.opener]):
            for index in range(code.skip(function.opener), function.body[1]):
                token, named = tokens[index], self.program.outline.find(index)
                is_member = named is not None and named.kind is Kind.FIELD
                if (
                    (tokens[index + 1] == "(" and is_name(token) and not (is_member or token in _PURE))
                    or (tokens[index + 1] in ("[", "->") and not (token == "this" or (named and named.rank)))
                    or (token == "*" and tokens[index - 1] in ("(", "=", ",", "{", ";"))
                    or not self._divides_safely(index)
                ):
                    return True
        return False

    def _list(self, opener: int, flag: str) -> None:
        for start, end in self.code.arguments(opener):
            if self.tokens[start] == "{":
                self._list(start, flag)
            elif not self._is_harmless(start, end):
                self.code.wrap((start, end), f"c2s::if_active({flag}, [&] {{ return ", "; })")

    def _value(self, declaration: Declaration, flag: str) -> None:
        types = self.program.types
        if (
            types.declared(declaration).scalar in ARITHMETIC
            and types.of(*declaration.value).scalar in ARITHMETIC
            and "auto" not in self.tokens[slice(*declaration.type)]
        ):
            is_tight = "?" not in self.tokens[slice(*declaration.value)]
            self.code.wrap(
                declaration.value, f"{flag} ? " + "(" * (not is_tight), ")" * (not is_tight) + " : 0"
            )
        else:
            self.code.wrap(declaration.value, f"c2s::if_active({flag}, [&] {{ return ", "; })")

    def _declared_in(self, start: int, end: int) -> list[Declaration]:
        found = filter(None, map(self.program.outline.find, range(start, end)))
        own = [each for each in dict.fromkeys(found) if start <= each.index < end]
        return [each for each in own if each.scope[1] >= end]

    def _is_harmless(self, start: int, end: int, allow_subscript: bool = False) -> bool:
        """Whether evaluating this can neither fault nor change anything, whatever the variables hold."""
        tokens, code = self.tokens, self.code
        if tokens[start] == "[" and tokens[end - 1] == "}":
            return True
        outermost = set(code.top_level(start, end)) if allow_subscript else set()
        for index in range(start, end):
            token, before = tokens[index], tokens[index - 1]
            follows_operand = index > start and (
                is_name(before) or before[:1].isdigit() or before in (")", "]")
            )
            if token in ASSIGNMENTS or token == "->" or (token == "[" and index not in outermost):
                return False
            if (token == "*" and not follows_operand) or not self._divides_safely(index):
                return False
            if is_name(token) and code.call_opener(index) and token not in _PURE:
                return False
            if (
                (macro := code.macro(token, index))
                and len(code.body(macro)) > 1
                and any(map(is_name, set(code.body(macro)) - code.macros.keys()))
            ):
                return False
        return True

    def _divides_safely(self, index: int) -> bool:
        if self.tokens[index] not in ("/", "%", "/=", "%="):
            return True
        divisor = self.program.outline.find(index + 1)
        is_constant = (
            not divisor
            or divisor.index < self.function.start
            or "constexpr" in self.tokens[slice(*divisor.statement)]
        )
        is_literal = (
            divisor is not None
            and divisor.value[1] == divisor.value[0] + 1
            and self.tokens[divisor.value[0]].isdecimal()
            and "const" in self.tokens[slice(*divisor.statement)]
        )
        return self.tokens[index + 1] != "(" and (is_constant or is_literal)
