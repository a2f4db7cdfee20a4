"""`__shared__`, `__constant__` and `__device__` variables."""

from collections import defaultdict
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from porting.translate.calls import cast
from porting.translate.device.graph import Graph
from porting.translate.device.statements import is_written
from porting.translate.reading.code import is_name
from porting.translate.reading.outline import Declaration, Function, Kind

_EXPERIMENTAL = "sycl::ext::oneapi::experimental"
_ZEROS = frozenset(["{", "}", ",", "0", "0u", "0.f", "0.0f", "0.0", "false", "nullptr", "NULL"])
_SPACES = frozenset(["__shared__", "__constant__", "__device__"])


class Accessor(NamedTuple):
    name: str
    type: str


class Memory:
    """Made before names are rewritten, to mark the uses. `rewrite` then replaces the declarations."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.program, self.code, self.tokens = graph, graph.program, graph.code, graph.code.tokens
        self.accessors: dict[Function, list[Accessor]] = defaultdict(list)
        self.shared: list[Declaration] = []
        self.globals: list[Declaration] = []
        self._find()
        users = {graph.node(each.index) for each in self.shared if self._is_dynamic(each)}
        self.dynamic = graph.handed(users)
        """The functions that use dynamic shared memory, or pass it on."""
        kernels = {each.name for each in graph.kernels}
        self.uses_scratch = bool(self.dynamic - graph.takes_context - kernels)
        """Whether some user cannot be handed that memory, so that all must ask the extension for it."""
        self._constant = {each for each in self.globals if self._is_constant(each)}
        for declaration in self.globals:
            if declaration not in self._constant:
                self._mark_uses(declaration, ".get().value" if self._is_boxed(declaration) else ".get()")
        for declaration in self.shared:
            if not graph.node(declaration.index):
                self._mark_uses(declaration, "()")
        self.hoisted = {each for each in self.shared if self._can_hoist(each)}

    def pass_along(self) -> None:
        if not self.uses_scratch:
            name = self.program.local_memory
            self.graph.pass_along(self.dynamic, f"void* {name}", lambda _: name)

    def rewrite(self) -> None:
        for declared, rewritten in ((self.shared, self._shared), (self.globals, self._global)):
            for (start, end), group in groupby(declared, key=lambda each: each.statement):
                declarations = list(group)
                definition, element = self._element_type(declarations[0])
                lines = definition + [rewritten(each, element) for each in declarations]
                self.code.replace(start, end, f"\n{self.code.indentation(start)}".join(lines))

    def _find(self) -> None:
        program = self.program
        covered: set[int] = set()
        for each in self._qualified_variables():
            head = self._head(each)
            if "__shared__" in head:
                self.shared.append(each)
            elif not head.isdisjoint(_SPACES) and head.isdisjoint(("constexpr", "__managed__")):
                self.globals.append(each)
            covered.update(range(each.statement[0], each.index))
        self.shared.sort(key=lambda each: each.index)
        self.globals.sort(key=lambda each: each.index)
        for index in set(self.code.uses("__shared__", "__constant__")) - covered:
            program.expand_macros_in(index, index + 12)
            program.refuse(
                index,
                self.tokens[index],
                "this declaration could not be read",
                "give it a name, on a line of its own",
            )
        for each in self.globals:
            if "extern" in self.tokens[each.statement[0] : each.index] and not self.code.inactive[each.index]:
                program.refuse(
                    each.index,
                    self.tokens[each.index],
                    "this device variable is defined in another file",
                    "pass it to the kernel as an argument",
                )

    def _head(self, declaration: Declaration) -> frozenset[str]:
        """The words before the name, less those of a class that is defined there."""
        words, (start, end) = self.program.outline.qualifiers_in, declaration.type
        return words(declaration.statement[0], start if self.tokens[end - 1] == "}" else end) | words(
            end, declaration.index
        )

    def _qualified_variables(self) -> list[Declaration]:
        masked, variable = self.program.outline.masked, Kind.VARIABLE
        return [
            each
            for group in self.program.outline.declared.values()
            for each in group
            if each.kind is variable and not masked.isdisjoint(range(each.statement[0], each.type[1] + 2))
        ]

    def _is_dynamic(self, declaration: Declaration) -> bool:
        return "extern" in self.tokens[declaration.statement[0] : declaration.index]

    def _mark_uses(self, declaration: Declaration, suffix: str) -> None:
        for index in self.program.outline.uses(declaration):
            name, owner = self.tokens[index], self.program.outline.owner[index]
            is_parameter = self.code.place[index] and name in (getattr(owner, "parameters", None) or ())
            is_measured = (
                self.tokens[index - 2] in ("sizeof", "decltype") or self.tokens[index - 1] == "sizeof"
            )
            if not is_parameter and (self.graph.node(index) in self.graph.on_device or is_measured):
                self.code.output[index] += suffix

    def _is_constant(self, declaration: Declaration) -> bool:
        """Whether it has its value from the start, and nothing could write it."""
        if declaration.value[0] == declaration.value[1] or declaration.pointers:
            return False
        uses = self.program.outline.uses(declaration)
        if "const" in self.tokens[declaration.statement[0] : declaration.index]:
            return not any("Symbol" in self.tokens[(self.code.enclosing_opener(i) or 0) - 1] for i in uses)
        return all(self.graph.node(i) in self.graph.on_device and self._is_read(i, declaration) for i in uses)

    def _is_read(self, index: int, declaration: Declaration) -> bool:
        tokens, after, rank = self.tokens, index + 1, 0
        while tokens[after] in ("[", "."):
            rank += tokens[after] == "["
            after = self.code.skip(after) + (tokens[after] == ".")
        if tokens[index - 2] == "sizeof":
            return True
        if rank < declaration.rank or self.program.types.of(index, after).depth:
            target = self.program.outline.find(index - 2) if tokens[index - 1] == "=" else None
            return target is not None and tokens[target.statement[0]] == "const"
        element = replace(declaration, rank=0)
        return tokens[index - 1] != "&" and not is_written(self.program, index, element)

    def _is_boxed(self, declaration: Declaration) -> bool:
        """A device_global takes no nested list of values, so an array with values goes inside a struct."""
        return declaration.rank > 0 and not self._is_zero(declaration)

    def _is_zero(self, declaration: Declaration) -> bool:
        return _ZEROS.issuperset(self.tokens[slice(*declaration.value)])

    def _can_hoist(self, declaration: Declaration) -> bool:
        """Whether the launcher can make it a local_accessor, because its type can be named there."""
        function, code = self.program.device_function(declaration.index), self.code
        start = declaration.statement[0]
        if (
            not (function and function.is_kernel)
            or self._is_dynamic(declaration)
            or self._alignment(declaration)
        ):
            return False
        if code.has_conditionals((function.body[0], start)) or self.tokens[declaration.type[1] - 1] == "}":
            return False
        named = (
            index
            for index in range(start, declaration.end)
            if is_name(self.tokens[index]) and not declaration.type[1] <= index <= declaration.index
        )
        return all(
            each.index < function.start for each in filter(None, map(self.program.outline.find, named))
        )

    def _alignment(self, declaration: Declaration) -> str:
        for index in range(declaration.statement[0], declaration.end):
            if self.tokens[index] in ("__align__", "alignas", "aligned") and self.tokens[index + 1] == "(":
                given = self.code.render(index + 2, self.code.skip(index + 1) - 1)
                return f"alignof({given})" if self._names_type(index + 2) else given
        return ""

    def _names_type(self, index: int) -> bool:
        declaration = self.program.outline.find(index)
        if declaration and self.tokens[declaration.index - 1] in ("typename", "class"):
            return self.tokens[index + 1] != "::"
        is_value = declaration and declaration.kind not in (Kind.TYPE, Kind.ALIAS)
        end = self.code.after_angles(index + 1)
        return not is_value and self.tokens[end] != "::" and bool(self.program.types.named(index, end).name)

    def _element_type(self, first: Declaration) -> tuple[list[str], str]:
        """The definition of a type that the declaration itself defines, and the type's name."""
        start, end = first.type
        words = (
            self.tokens[first.statement[0] : start]
            + self.tokens[end : first.start + 1 if self.tokens[first.start] in ("const", "volatile") else end]
        )
        qualifier = "const " * ("const" in words and bool(first.pointers)) + "volatile " * (
            "volatile" in words or "volatile" in self.tokens[end : first.index]
        )
        if self.tokens[end - 1] != "}":
            return [], qualifier + self.code.render(start, end)
        name = self.tokens[start + 1]
        if name == "{":
            name = self.code.unused(f"{self.tokens[first.index]}_type")
            self.code.append(start, f" {name}")
        return [self.code.render(start, end) + ";"], qualifier + name

    def _dimensions(self, declaration: Declaration) -> list[str]:
        code = self.code
        openers = [
            index for index in code.top_level(declaration.index, declaration.end) if self.tokens[index] == "["
        ]
        return [code.render(index, code.skip(index)) for index in openers]

    def _shared(self, declaration: Declaration, element: str) -> str:
        name, dimensions = self.tokens[declaration.index], self._dimensions(declaration)
        element += "*" * declaration.pointers
        function = self.program.device_function(declaration.index)
        if self._is_dynamic(declaration):
            pointer = f"{element} (*){''.join(dimensions[1:])}" if dimensions[1:] else f"{element}*"
            base = (
                f"{_EXPERIMENTAL}::get_work_group_scratch_memory()"
                if self.uses_scratch
                else self.program.local_memory
            )
            binding, value = "auto*", f"static_cast<{pointer}>({base})"
        elif function and declaration in self.hoisted:
            taken = {each.name for each in self.accessors[function]}
            accessor = self.code.unused(f"{name}_local")
            accessor += str(len(taken)) * (accessor in taken)
            self.accessors[function].append(
                Accessor(accessor, element.replace("volatile ", "") + "".join(dimensions))
            )
            return (
                f"{element} (&{name}){''.join(dimensions)} = {accessor};"
                if dimensions
                else f"{element}& {name} = {accessor};"
            )
        else:
            arguments = ", ".join(filter(None, (element + "".join(dimensions), self._alignment(declaration))))
            binding, value = "auto&", f"c2s::local_variable<{arguments}>([] {{}})"
        return (
            f"{binding} {name} = {value};" if function else f"inline {binding} {name}() {{ return {value}; }}"
        )

    def _global(self, declaration: Declaration, element: str) -> str:
        code, name, dimensions = self.code, self.tokens[declaration.index], self._dimensions(declaration)
        value, alignment = code.render(*declaration.value), self._alignment(declaration)
        prefix = f"alignas({alignment}) " if alignment else ""
        if declaration in self._constant:
            separator = code.gaps[declaration.value[0]] or " "
            return f"{prefix}const {element} {name}{''.join(dimensions)} ={separator}{value};"
        if self.graph.node(declaration.index):
            self.program.refuse(
                declaration.index,
                name,
                "SYCL has no static variables in device code",
                "declare it at file scope",
            )
        if dimensions[:1] == ["[]"]:
            dimensions[0] = (
                f"[{len([each for each in code.arguments(declaration.value[0]) if each[0] < each[1]])}]"
            )
        whole = element + "*" * declaration.pointers + "".join(dimensions)
        if self._is_zero(declaration):
            return f"static {_EXPERIMENTAL}::device_global<{whole}> {name};"
        if dimensions:
            whole, value = f"c2s::boxed<{whole}>", f"{{{value}}}"
        initial = whole + value if value.startswith("{") else cast(whole, value)
        return f"static {_EXPERIMENTAL}::device_global<{whole}> {name}{{{initial}}};"
