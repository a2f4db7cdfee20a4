"""Turns each kernel into a launcher of the same name, in the chosen dialect, and each launch into a call."""

import re
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from porting.model import Dialect
from porting.translate.device.graph import Need, closure
from porting.translate.device.memory import Memory
from porting.translate.device.statements import is_written
from porting.translate.reading.outline import Declaration, Function
from porting.translate.reading.source import DEVICE_PASS
from porting.translate.reading.types import ARITHMETIC

_SUB_GROUP = "[[sycl::reqd_sub_group_size(32)]] "
_EXPERIMENTAL = "sycl::ext::oneapi::experimental"


class _Extra(NamedTuple):
    """Something that the launcher makes for the kernel."""

    name: str
    type: str
    arguments: str

    @property
    def declaration(self) -> str:
        return f"{self.type} {self.name}({self.arguments});"


class Kernel:
    """Made before names are rewritten, since a functor renames its parameters. `write` comes last of all."""

    def __init__(self, function: Function, memory: Memory, dialect: Dialect) -> None:
        self.function, self.memory, self.graph = function, memory, memory.graph
        self.program, self.code, self.tokens = memory.program, memory.code, memory.tokens
        self.launch, self.handler = self.code.unused("launch"), self.code.unused("cgh")
        self.dialect = dialect if dialect is Dialect.LAMBDA or self._can_forward() else Dialect.LAMBDA
        if self.dialect is not dialect:
            self.program.adapt(
                function.index,
                f"{function.name} is written as a lambda, since a launcher could not forward to it",
            )
        self.names = [self.tokens[each.index] for each in function.parameters]
        self.copied = [self.tokens[each.index] for each in function.parameters if self._needs_copy(each)]
        for parameter in function.parameters if self.dialect is Dialect.FUNCTOR else ():
            for index in self._uses(parameter) if self.tokens[parameter.index] not in self.copied else ():
                self.code.output[index] = self._member(self.tokens[index])
        self.step = (
            self.code.indentation(function.body[0] + 1).removeprefix(self.code.indentation(function.start))
            or "  "
        )

    def write(self) -> None:
        code, function = self.code, self.function
        start = function.template[0] if function.template else function.start
        margin, body = code.indentation(start), self._body()
        before = ""
        if self.dialect is Dialect.LAMBDA:
            opening = [f"auto {name} = {self._member(name)};" for name in self.copied]
            submit = self._submit(self._lambda(self._lines(self._opening() + opening), body))
        else:
            before, kernel = self._function(body) if self.dialect is Dialect.FUNCTION else self._functor(body)
            submit = self._submit(kernel)
        add_launch_parameter(self.memory, function.opener)
        head = code.render(start, function.body[0]) + code.gaps[function.body[0]]
        text = _indented(f"{{\n{_indented(submit, self.step)}\n}}", margin).lstrip()
        code.replace(start, function.body[1], before + head + text)

    def _can_forward(self) -> bool:
        function, code = self.function, self.code
        written = [code.tokens[start:end] for start, end in code.arguments(function.opener)]
        is_plain = len(function.parameters) == len([each for each in written if each != ["void"]])
        is_plain &= not any({"...", "[", "("} & {*each} for each in written)
        is_only = len(self.graph.functions[function.name]) == 1 and self.tokens[function.index + 1] == "("
        return is_plain and is_only and self._template_arguments() is not None

    def _template_arguments(self) -> str | None:
        if not self.function.template:
            return ""
        code, (start, end), names = self.code, self.function.template, []
        for first, last in code.split(start + 2, end - 1):
            declared = [
                i for i in range(first, last) if (each := self.program.outline.find(i)) and each.index == i
            ]
            if not declared or "..." in self.tokens[first:last]:
                return None
            names.append(self.tokens[declared[0]])
        return f"<{', '.join(names)}>"

    def _uses(self, parameter: Declaration) -> list[int]:
        uses = self.program.outline.uses(parameter)
        return [index for index in uses if index > self.function.body[0] and self.tokens[index - 1] != "::"]

    def _needs_copy(self, parameter: Declaration) -> bool:
        """A kernel's captures and members are const, where its parameters were not."""
        tokens, name = self.tokens, self.tokens[parameter.index]
        if name in self._named_by_macros:
            return True
        words = tokens[parameter.statement[0] : parameter.index]
        after_stars = words[len(words) - words[::-1].index("*") :] if parameter.pointers else words
        if "..." in words or ("const" in after_stars and not parameter.rank):
            return False
        if parameter.rank:
            parameter = replace(parameter, pointers=parameter.pointers + parameter.rank, rank=0)
        is_simple = (
            parameter.pointers
            or tokens[parameter.type[1] - 1] in ARITHMETIC
            or self.program.types.declared(parameter).name in ARITHMETIC
        )
        for index in self.code.within(name, self.function.body):
            may_change = is_written(self.program, index, parameter) or (
                not is_simple and tokens[index + 1] in (".", "[")
            )
            if may_change and tokens[index - 1] not in (".", "->") and self._is_parameter(index):
                return True
        return False

    def _is_parameter(self, index: int) -> bool:
        return self.program.outline.find(index) in self.function.parameters

    @cached_property
    def _named_by_macros(self) -> set[str]:
        code, reached = self.code, self.graph.callees[self.function.name] & self.code.macros.keys()
        macros = [
            macro for name in closure(reached, self.graph.callees) for macro in code.macros.get(name, ())
        ]
        return {word for macro in macros for word in code.body(macro) if word not in (macro.parameters or ())}

    def _member(self, name: str) -> str:
        return self.code.unused(name + "_")

    def _body(self) -> str:
        """Without the braces, and one step in from the margin."""
        code, (start, end) = self.code, self.function.body
        text = (
            code.gaps[start + 1] + code.render(start + 1, end - 1) + code.gaps[end - 1] * (end > start + 2)
        ).rstrip()
        margin = code.indentation(self.function.start)
        text = text.replace(f"\n{margin}", "\n") if margin and not _has_long_string(text) else text
        return text if re.match(r"[ \t]*(\n|//|$)", text) else f"\n{self.step}{text.lstrip()}"

    def _lines(self, lines: list[str]) -> str:
        return "".join(f"\n{self.step}{line}" for line in lines)

    def _is_shaped(self) -> bool:
        return self.function.name in self.graph.shaped

    def _has_dynamic(self) -> bool:
        return self.function.name in self.memory.dynamic and not self.memory.uses_scratch

    def _extras(self) -> list[_Extra]:
        code, launch, handler = self.code, self.launch, self.handler
        extras = [
            _Extra(each.name, f"sycl::local_accessor<{each.type}, 0>", handler)
            for each in self.memory.accessors[self.function]
        ]
        if self._has_dynamic():
            extras.append(
                _Extra(
                    code.unused("dynamic"),
                    "sycl::local_accessor<sycl::uint4>",
                    f"({launch}.local_bytes + 15) / 16, {handler}",
                )
            )
        if self._is_shaped():
            extras.append(_Extra(code.unused("shape"), "sycl::range<3>", f"{launch}.shape.range()"))
        return extras

    def _given_item(self) -> str:
        return self.code.unused("row_item") if self._is_shaped() else self.program.item

    def _opening(self) -> list[str]:
        code, lines = self.code, []
        if self._is_shaped():
            lines.append(
                f"const c2s::shaped_item {self.program.item}({self._given_item()}, {code.unused('shape')});"
            )
        if self.graph.shares_shape:
            lines.append(f"c2s::share_shape({self.program.item});")
        if self._has_dynamic():
            pointer = f"{code.unused('dynamic')}.template get_multi_ptr<sycl::access::decorated::no>().get()"
            lines.append(f"void* {self.program.local_memory} = {pointer};")
        return lines

    def _attribute(self) -> str:
        return _SUB_GROUP if self.function.name in self.graph.reaches[Need.WARP] else ""

    def _lambda(self, opening: str, body: str) -> str:
        copied = self.copied if self.dialect is Dialect.LAMBDA else []
        captures = ["="]
        if DEVICE_PASS in self.code.where:
            # The host's and the device's passes must capture the same things, whatever each of them uses.
            packs = {
                self.tokens[each.index]
                for each in self.function.parameters
                if self.tokens[each.index - 1] == "..."
            }
            captures = [name + "..." * (name in packs) for name in self.names if name not in copied] + [
                each.name for each in self._extras()
            ]
        captures += [f"{self._member(name)} = {name}" for name in copied]
        head = f"[{', '.join(captures)}](sycl::nd_item<3> {self._given_item()})"
        return f"{head} {self._attribute()}{{{_joined(opening, body)}\n}}"

    def _submit(self, kernel: str) -> str:
        name, launch, extras = self.function.name, self.launch, self._extras()
        span = (
            f"c2s::single_row({launch})"
            if name in self.graph.flat
            else f"c2s::whole_warps({launch})"
            if self._attribute()
            else f"{launch}.range()"
        )
        lines = [each.declaration for each in extras]
        if self.memory.uses_scratch:
            config = self.code.unused("config")
            size = f"{_EXPERIMENTAL}::work_group_scratch_size(std::max<size_t>({launch}.local_bytes, 16))"
            lines.append(
                f"{_EXPERIMENTAL}::launch_config {config}({span}, {_EXPERIMENTAL}::properties{{{size}}});"
            )
            lines.append(f"{_EXPERIMENTAL}::nd_launch({self.handler}, {config}, {kernel});")
        elif any("accessor" in each.type for each in extras):
            lines.append(f"{self.handler}.parallel_for({span}, {kernel});")
        else:
            return "\n".join([*lines, f"{launch}.queue().parallel_for({span}, {kernel});"])
        inner = _indented("\n".join(lines), self.step)
        return f"{launch}.queue().submit([&](sycl::handler& {self.handler}) {{\n{inner}\n}});"

    def _parameters(self) -> list[str]:
        return [self.code.render(each.statement[0], each.end) for each in self.function.parameters]

    def _definition(self, text: str) -> str:
        code, template = self.code, self.function.template
        margin = code.indentation(template[0] if template else self.function.start)
        head = code.render(*template).rstrip() + "\n" + margin if template else ""
        return f"{head}{_indented(text, margin).lstrip()}\n\n{margin}"

    def _function(self, body: str) -> tuple[str, str]:
        code, item, name = self.code, self.program.item, self.function.name
        is_named_elsewhere = any(
            self.tokens[code.after_angles(index + 1)] not in ("<<<", "(") for index in code.uses(name)
        )
        if (
            is_named_elsewhere
            or "extern" in self.tokens[max(self.function.start - 2, 0) : self.function.index]
        ):
            name = code.unused(f"{name}_on_device")
        extras = [(f"const {'c2s::shaped_item' if self._is_shaped() else 'sycl::nd_item<3>'}& {item}", item)]
        extras += [
            (f"const sycl::local_accessor<{each.type}, 0>& {each.name}", each.name)
            for each in self.memory.accessors[self.function]
        ]
        extras += [(f"void* {self.program.local_memory}", self.program.local_memory)] * self._has_dynamic()
        parameters = _listed(
            f"static void {name}(", self._parameters() + [each for each, _ in extras], self.step
        )
        call = f"{name}{self._template_arguments()}({', '.join(self.names + [each for _, each in extras])});"
        return self._definition(f"{parameters} {{{body}\n}}"), self._lambda(
            self._lines([*self._opening(), call]), ""
        )

    def _functor(self, body: str) -> tuple[str, str]:
        code, step, extras = self.code, self.step, self._extras()
        name = code.unused(
            "".join(word[:1].upper() + word[1:] for word in self.function.name.split("_")) + "Functor"
        )
        opening = self._opening() + [f"auto {each} = {self._member(each)};" for each in self.copied]
        given = self.names + [each.name for each in extras]
        members = [*map(self._member, self.names), *(each.name for each in extras)]
        parameters = self._parameters() + [f"{each.type} {each.name}" for each in extras]
        fields = [
            text[: text.rfind(old)] + new + ";"
            for text, old, new in zip(parameters, given, members, strict=True)
        ]
        head = f"{self._attribute()}void operator()(sycl::nd_item<3> {self._given_item()}) const"
        parts = [f"{head} {{{_joined(self._lines(opening), body)}\n}}"]
        if given:
            initialisers = ", ".join(f"{member}({each})" for member, each in zip(members, given, strict=True))
            parts.append(f"{_listed(name + '(', parameters, step)}\n{step * 2}: {initialisers} {{}}")
        text = "\n\n".join(_indented(part, step) for part in parts) + (
            "\n\n private:" + self._lines(fields) if given else ""
        )
        return self._definition(
            f"struct {name} {{\n{text}\n}};"
        ), f"{name}{self._template_arguments()}({', '.join(given)})"


def add_launch_parameter(memory: Memory, opener: int) -> None:
    code = memory.code
    is_empty = code.tokens[opener + 1 : code.skip(opener) - 1] in ([], ["void"])
    if is_empty and code.tokens[opener + 1] == "void":
        code.output[opener + 1] = ""
    gap = code.gaps[opener + 1]
    layout = gap[gap.rfind("\n") :] if "\n" in gap else ""
    separator = "" if is_empty else "," if gap else ", "
    code.append(opener, f"{layout}const c2s::launch& {code.unused('launch')}{separator}")


def _joined(opening: str, body: str) -> str:
    comment, newline, rest = body.partition("\n")
    return comment + opening + newline + rest


def _listed(head: str, parameters: list[str], step: str) -> str:
    line = f"{head}{', '.join(parameters)})"
    return line if len(line) <= 100 else head + ",".join(f"\n{step * 2}{each}" for each in parameters) + ")"


def _has_long_string(text: str) -> bool:
    return 'R"' in text or bool(re.search(r'"[^"\n]*\\\n', text))


def _indented(text: str, margin: str) -> str:
    if _has_long_string(text):
        return margin + text
    return margin + re.sub(r"\n(?=[^\n#])", "\n" + margin, text) if margin else text
