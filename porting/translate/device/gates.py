"""Helpers that hold a barrier, and that some threads do not call.

Every work-item calls them instead, with an argument that says whether it really does. It comes last, or first
in a method or before default arguments.
"""

from porting.translate.device.graph import Graph
from porting.translate.device.statements import Statement
from porting.translate.reading.outline import Function, Kind


class Gates:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.program, self.code = graph, graph.program, graph.code
        self.names: set[str] = set()
        self._flags: dict[int, str] = {}
        self._count = 0

    def can_take_flag(self, index: int) -> bool:
        """Whether this calls a function that can have one, and a result to give when it is clear."""
        name = self.code.tokens[index]
        if name in self.code.macros or not (name in self.graph.takes_context or self._is_in_sight(name)):
            return False
        return not any({"auto", "&"} & {*self.result_type(each)} for each in self.graph.functions[name])

    def _is_in_sight(self, name: str) -> bool:
        """Whether each use of the name calls the source's own function or method."""
        code, functions = self.code, self.graph.functions.get(name)
        declared = self.program.outline.declared.get(name, ())
        return (
            bool(functions and declared)
            and all(each.kind is Kind.FUNCTION and code.tokens[each.index - 1] != "::" for each in declared)
            and name not in self.program.mappings
            and name not in self.graph.member_names
            and all(
                code.call_opener(use) and self.graph.node(use) for use in self.graph.references.get(name, ())
            )
        )

    def result_type(self, function: Function) -> list[str]:
        declaration = self.program.outline.find(function.index)
        if not declaration:
            return ["auto"]
        span = range(declaration.type[0], function.index)
        words = [self.code.tokens[at] for at in span if at not in self.program.outline.masked]
        return [word for word in words if word not in ("inline", "static")]

    def takes_reference(self, index: int, position: int) -> bool:
        return any(
            parameter.is_reference
            for function in self.graph.functions[self.code.tokens[index]]
            for parameter in function.parameters[position : position + 1]
        )

    def give(self, index: int, flag: str) -> None:
        self.names.add(self.code.tokens[index])
        self._flags[index] = flag

    def pass_flags(self) -> None:
        parameter = f"bool {self.code.unused('active')}"
        self.graph.pass_along(self.names, parameter, lambda index: self._flags.get(index, "true"))
        for name in self.names - self.graph.takes_context:
            for declaration in self.program.outline.declared[name]:
                self._add_first(declaration.index, parameter)
            for index in self.graph.references[name]:
                self._add_first(index, self._flags.get(index, "true"))

    def _add_first(self, name: int, text: str) -> None:
        if opener := self.code.call_opener(name):
            if self.code.tokens[opener + 1 : opener + 3] == ["void", ")"]:
                self.code.output[opener + 1] = text
            else:
                self.code.append(opener, text + ", " * (self.code.tokens[opener + 1] != ")"))

    def hoist(self, statement: Statement, calls: list[int], is_in_block: bool) -> bool:
        """Has the next attempt make each call a statement of its own, if all of them surely run."""
        code, start, done = self.code, statement.start, statement.start
        text, before, rest = code.source.text, "", ""
        for index in calls:
            opener = code.call_opener(index) or index
            first, end = code.operand_start(opener), code.skip(opener)
            is_after_comma = any(code.tokens[at] == "," for at in code.top_level(start, first))
            if first < done or is_after_comma or {"?", "&&", "||", "{", ";"} & {*code.tokens[start:first]}:
                return False
            name = code.unused(f"{code.tokens[index].strip('_')}_result{self._count or ''}")
            call = text[code.starts[first] : code.starts[end - 1] + 1]
            before += f"auto {name} = {call};\n{code.indentation(start)}"
            rest += text[code.starts[done] : code.starts[first]] + name + code.gaps[end]
            done, self._count = end, self._count + 1
        rest += text[code.starts[done] : code.starts[statement.end - 1] + 1]
        self.program.edits.append(
            (start, statement.end, before + rest if is_in_block else f"{{ {before}{rest} }}")
        )
        return True
