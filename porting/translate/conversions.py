"""Plain conversions that CUDA defines and SYCL does not, or does otherwise.

A float that is out of an integer's range saturates, and a double becomes a half in one rounding.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from porting.translate.program import Program
from porting.translate.reading.code import Range, is_name
from porting.translate.reading.macros import BUILT_INS
from porting.translate.reading.outline import Declaration, Kind
from porting.translate.reading.types import INTEGERS, SYNONYMS

_HALVES = frozenset(["half", "nv_bfloat16"])
_FLOATS = _HALVES | {"float", "double"}
_TARGETS = _HALVES | INTEGERS - {"bool"}
_TARGET_WORDS = frozenset(name.split()[-1] for name in [*_TARGETS, *SYNONYMS] if not name.endswith("2"))
_EXACT_WORDS = _TARGET_WORDS - _HALVES - {"__half", "__nv_bfloat16"} | {"bool", "void"}
_LOWER, _UPPER = ("max", "fmax", "fmaxf"), ("min", "fmin", "fminf")
_BOUNDED = frozenset(["__saturatef", "clamp", "sizeof"])
_ENDS = frozenset([",", ";", ")", "]", "}"])
_FLOAT_LITERAL = re.compile(r"\d*\.\d|\d+[.eE]")
_MAX_DEPTH, _MAX_TOKENS = 6, 200


class _Conversion(NamedTuple):
    target: str
    operand: Range
    cast: Range | None = None
    """The tokens of an explicit cast, up to its operand or the operand's parenthesis."""


def define_conversions(program: Program) -> None:
    finder = _Finder(program)
    for conversion in finder.conversions():
        if helper := finder.helper(conversion):
            _rewrite(program, conversion, helper)


def _rewrite(program: Program, conversion: _Conversion, helper: str) -> None:
    code, (target, operand, cast) = program.code, conversion
    if not cast:
        code.wrap(operand, f"{helper}<{program.mappings.names.get(target, target)}>(", ")")
    elif code.tokens[cast[0]] == "static_cast":
        code.output[cast[0]] = helper
    elif code.tokens[cast[0]] != "(":
        code.wrap(cast, f"{helper}<", ">")
    else:
        code.output[cast[0]], code.output[cast[1] - 1] = f"{helper}<", ">"
        code.gaps[cast[1]] = code.gaps[cast[1]].lstrip(" ")
        if code.tokens[operand[0]] != "(" or code.skip(operand[0]) != operand[1]:
            code.output[cast[1] - 1] += "("
            code.append(operand[1] - 1, ")")


class _Finder:
    def __init__(self, program: Program) -> None:
        self.program, self.code, self.tokens = program, program.code, program.tokens
        declared = program.outline.declared
        self.words = _TARGET_WORDS.union(
            name for name, group in declared.items() if group[0].kind is Kind.ALIAS
        )
        self.targets, self.inexact = set[str](), {"float", "double"}
        """The names that may be integers or halves, and the tokens that may bring in a float."""
        tokens, calls = self.tokens, program.mappings.calls
        for name, group in declared.items():
            for each in group:
                written = tokens[each.type[1] - 1]
                if written in self.words:
                    self.targets.add(name)
                if written and written not in _EXACT_WORDS:
                    self.inexact.add(name)
        words = self.code.where.keys()
        self.inexact.update(filter(_FLOAT_LITERAL.match, words))
        self.inexact.update(name for name in words & calls.keys() if calls[name][0].result in _FLOATS)

    def conversions(self) -> Iterator[_Conversion]:
        code, tokens, on_device = self.code, self.tokens, self.program.device_function
        for index in code.uses(*self.words & code.where.keys()):
            if tokens[index + 1] in ("(", ")", ">") and on_device(index):
                yield from self._cast(index)
        for index in code.uses("="):
            name = tokens[code.match.get(index - 1, index) - 1]
            if (name in self.targets or name == "]") and on_device(index) and self._may_be_inexact(index):
                yield from self._assignment(index)
        for name in self.targets:
            for each in self.program.outline.declared[name]:
                start, end = each.value
                if tokens[each.end] in ("(", "{") and each.kind is Kind.VARIABLE and on_device(start):
                    yield _Conversion(self.program.types.declared(each).scalar, (start + 1, end - 1))
        for index in code.uses("return"):
            function = on_device(index)
            if function and function.name in self.targets and not self.program.outline.lambda_at(index):
                result = self.program.outline.find(function.index)
                target = self.program.types.declared(result).scalar if result else ""
                yield _Conversion(target, self._value_after(index))

    def helper(self, conversion: _Conversion) -> str:
        target, (start, end), _ = conversion
        if target not in _TARGETS or start >= end or self.tokens[start] == "{":
            return ""
        if target not in _HALVES and self.inexact.isdisjoint(self.tokens[start:end]):
            return ""
        source = self.program.types.of(start, end)
        if target in _HALVES:
            is_double = source.scalar == "double" and any(map(is_name, self.tokens[start:end]))
            is_long = target != "half" and source.scalar in INTEGERS and self._is_data(start, end)
            return "c2s::nearest" if is_double or is_long else ""
        is_float = source.scalar in _FLOATS if any(source) else self._mentions_float(start, end)
        is_free = is_float and self._is_data(start, end, negative=target.startswith("unsigned"))
        return "c2s::to_integer" if is_free else ""

    def _may_be_inexact(self, equals: int) -> bool:
        tokens, inexact, index, depth = self.tokens, self.inexact, equals + 1, 0
        while (token := tokens[index]) not in (";", "{", "") and depth >= 0 and index < equals + _MAX_TOKENS:
            if token in inexact and (tokens[index - 1] != "." or tokens[index - 2] not in BUILT_INS):
                return True
            depth += (token == "(") - (token == ")")
            index += 1
        return index == equals + _MAX_TOKENS

    def _value_after(self, index: int) -> Range:
        end = index + 1
        while self.tokens[end] not in _ENDS and end < self.code.size:
            after = self.code.after_angles(end)
            end = after if after > end and self.tokens[after] in ("(", "::") else self.code.skip(end)
        return index + 1, end

    def _assignment(self, equals: int) -> Iterator[_Conversion]:
        code, types = self.code, self.program.types
        start = code.operand_start(equals)
        declaration = self.program.outline.find(start)
        if declaration and declaration.index == start:
            is_written_out = self.tokens[declaration.type[0]] != "auto" and not declaration.is_reference
            target = types.declared(declaration).scalar if is_written_out else ""
        else:
            target = types.of(start - (self.tokens[start - 1] == "*"), equals).scalar
        yield _Conversion(target, self._value_after(equals))

    def _cast(self, last: int) -> Iterator[_Conversion]:
        code, tokens, types, first = self.code, self.tokens, self.program.types, last
        while tokens[first - 1] in _TARGET_WORDS or tokens[first - 1] in ("signed", "::", "std"):
            first -= 1
        before, after = tokens[first - 1], tokens[last + 1]
        if after == "(" and first == last and len(code.arguments(last + 1)) == 1:
            cast, operand = (first, last + 1), (last + 2, code.skip(last + 1) - 1)
        elif after == ">" and tokens[first - 2] == "static_cast":
            cast, operand = (first - 2, last + 2), (last + 3, code.skip(last + 2) - 1)
        elif (before, after) == ("(", ")") and (
            not is_name(tokens[first - 2]) or tokens[first - 2] == "return"
        ):
            cast, operand = (first - 1, last + 2), (last + 2, types.operand_end(last + 2))
        else:
            return
        yield _Conversion(types.named(first, last + 1).scalar, operand, cast)

    def _mentions_float(self, start: int, end: int) -> bool:
        """For arithmetic on a template's type, which is floating if one of its terms is."""
        tokens, types = self.tokens, self.program.types
        terms = self.code.top_level(start, end)
        if tokens[start] in ("(", "floor", "ceil", "round", "rint", "trunc") and len(terms) <= 2:
            return tokens[start] != "(" or self._mentions_float(start + 1, self.code.skip(start) - 1)
        operands = [start, *(index + 1 for index in terms if tokens[index] in ("+", "-", "*", "/"))]
        return {"<", ">", "<=", ">=", "==", "!="}.isdisjoint(tokens[index] for index in terms) and any(
            types.of(index, types.operand_end(index)).scalar in _FLOATS for index in operands
        )

    def _is_data(self, start: int, end: int, negative: bool = False, depth: int = 0) -> bool:
        """Whether the value may come from memory unclamped, and not just from indices and sizes."""
        tokens, index = self.tokens, start
        while index < end:
            token = tokens[index]
            if self._is_clamp(index):
                index = self.code.skip(self.code.after_angles(index + 1))
                continue
            if token in ("[", "->") or (negative and token == "-"):
                return True
            declaration = self.program.outline.find(index) if token in self.inexact else None
            if declaration and self._holds_data(declaration, index, negative, depth):
                return True
            index += 1
        return False

    def _is_clamp(self, index: int) -> bool:
        token, opener = self.tokens[index], self.code.call_opener(index)
        if not opener or token not in (*_LOWER, *_UPPER):
            return bool(opener) and token in _BOUNDED
        other = _UPPER if token in _LOWER else _LOWER
        return any(
            self.tokens[start] in other and self.program.types.operand_end(start) == end
            for start, end in self.code.arguments(opener)
        )

    def _holds_data(self, declaration: Declaration, use: int, negative: bool, depth: int) -> bool:
        function = self.program.device_function(declaration.index)
        if declaration.kind in (Kind.ALIAS, Kind.TYPE, Kind.UNKNOWN):
            return False
        if "__shared__" in self.tokens[declaration.statement[0] : declaration.start] or declaration.pointers:
            return True
        if not function or declaration.kind is Kind.FUNCTION or depth > _MAX_DEPTH:
            return self.tokens[declaration.statement[0]] not in ("const", "constexpr")
        if declaration.kind is Kind.PARAMETER and not function.is_kernel:
            return True
        if declaration.kind is Kind.VARIABLE and declaration.value[0] == declaration.value[1]:
            values = []
        else:
            values = [declaration.value]
        for index in self.code.within(self.tokens[use], (declaration.end, use)):
            if self.tokens[index + 1] in ("=", "+=", "-=", "*=", "/="):
                value = self._value_after(index + 1)
                is_fresh = self.tokens[index + 1] == "=" and self._is_clamp(value[0])
                values = [value] if is_fresh else [*values, value]
        return not values or any(self._is_data(*value, negative, depth + 1) for value in values[-_MAX_DEPTH:])
