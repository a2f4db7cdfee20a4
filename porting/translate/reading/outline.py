"""The functions and declarations of the syntax tree, as positions among the tokens."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from enum import Enum, auto
from operator import attrgetter

from tree_sitter import Node

from analysis.syntax import function_declarator, name_node, walk
from porting.translate.reading.code import DIRECTIVE, Code, Macro, Range, is_name
from porting.translate.reading.macros import qualifier_macros
from porting.translate.reading.tree import parse


class Kind(Enum):
    VARIABLE = auto()
    PARAMETER = auto()
    FIELD = auto()
    FUNCTION = auto()
    ALIAS = auto()
    TYPE = auto()
    UNKNOWN = auto()
    """A template parameter, an enumerator or a structured binding."""


@dataclass(eq=False, slots=True)
class Declaration:
    kind: Kind
    index: int
    scope: Range
    statement: Range = (0, 0)
    type: Range = (0, 0)
    start: int = 0
    """Of the declarator, such as `*p[4]`."""
    end: int = 0
    pointers: int = 0
    rank: int = 0
    is_reference: bool = False
    value: Range = (0, 0)
    """The initialiser, with its brackets but without `=`."""


@dataclass(eq=False, slots=True)
class Function:
    name: str
    """Overloads share it. An operator has its class's name, since that is all that its users show."""
    index: int
    start: int
    template: Range | None
    opener: int
    """The parenthesis of the parameter list."""
    body: Range
    node: Node
    """Of the body."""
    qualifiers: frozenset[str]
    is_free: bool
    parameters: list[Declaration] = field(default_factory=list)
    is_kernel: bool = field(init=False)
    on_device: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_kernel = "__global__" in self.qualifiers
        self.on_device = self.is_kernel or "__device__" in self.qualifiers


@dataclass(frozen=True, eq=False, slots=True)
class Lambda:
    start: int
    """The bracket of its captures."""
    body: Range
    node: Node
    outer: "Lambda | None"


_STRUCTS = frozenset(["struct_specifier", "class_specifier", "union_specifier", "enum_specifier"])
_SCOPES = frozenset(
    ["compound_statement", "for_statement", "for_range_loop", "if_statement", "template_declaration"]
)
_SCOPES |= {
    "while_statement",
    "switch_statement",
    "field_declaration_list",
    "catch_clause",
    "lambda_expression",
}
_DECLARED = {
    "declaration": Kind.VARIABLE,
    "for_range_loop": Kind.VARIABLE,
    "field_declaration": Kind.FIELD,
    "type_definition": Kind.ALIAS,
    "parameter_declaration": Kind.PARAMETER,
    "optional_parameter_declaration": Kind.PARAMETER,
    "variadic_parameter_declaration": Kind.PARAMETER,
}
_ALWAYS_ENTERED = _SCOPES | {
    "parameter_list",
    "template_parameter_list",
    "case_statement",
    "else_clause",
    "ERROR",
}
_ALWAYS_ENTERED |= {"init_statement", "condition_clause", "labeled_statement", "friend_declaration"}
_ALWAYS_ENTERED |= {"lambda_declarator", "abstract_function_declarator"}
_NAMERS = _STRUCTS | {"alias_declaration", "enumerator", "namespace_definition", "type_parameter_declaration"}
_NAMERS |= {"optional_type_parameter_declaration", "variadic_type_parameter_declaration"}
_NAMERS |= {"template_template_parameter_declaration"}
_LEAVES = frozenset(["comment", "identifier", "number_literal", "primitive_type", "type_identifier"])
_MAX_RIVALS = 64
_DECORATIONS = frozenset(["*", "&", "&&", "const", "volatile", "(", "...", "static", "constexpr", "inline"])


class Outline:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.qualifiers = qualifier_macros(code)
        self.tree, self.masked = parse(code, self.qualifiers)
        self.functions: list[Function] = []
        self.lambdas: list[Lambda] = []
        self.declared: dict[str, list[Declaration]] = {}
        self.owner: list[Function | Macro | None] = [None] * len(code.tokens)
        self._visit(self.tree.root_node.named_children, (0, len(code.tokens)), "")
        for group in code.macros.values():
            for macro in group:
                self.owner[slice(*macro.body)] = [macro] * (macro.body[1] - macro.body[0])
        self._by_scope: dict[str, tuple[list[int], list[Declaration], list[Declaration]]] = {}

    def find(self, index: int, name: str = "") -> Declaration | None:
        """What the name at this token, or the one given, means here in a default build."""
        name = name or self.code.tokens[index]
        rivals = self.declared.get(name)
        if not rivals:
            return None
        if len(rivals) == 1 and rivals[0].index <= index < rivals[0].scope[1] and not self.code.source.taken:
            return rivals[0]
        if name not in self._by_scope:
            self._by_scope[name] = self._sorted(rivals)
        positions, local, wide = self._by_scope[name]
        inactive, at = self.code.inactive, bisect_right(positions, index)
        if at and index < (nearest := local[at - 1]).scope[1] and not inactive[nearest.index]:
            return nearest
        for each in reversed(local[max(at - _MAX_RIVALS, 0) : at]):
            if index < each.scope[1] and inactive[each.index] <= inactive[index]:
                return each
        # A class's members are visible before their declaration too.
        if at < len(local) and local[at].scope[0] <= index and local[at].kind in (Kind.FIELD, Kind.FUNCTION):
            return local[at]
        usable = [each for each in wide if inactive[each.index] <= inactive[index]]
        return next((each for each in reversed(usable) if each.index <= index), usable[0] if usable else None)

    def uses(self, declaration: Declaration) -> list[int]:
        code, tokens = self.code, self.code.tokens
        found = code.within(tokens[declaration.index], declaration.scope)
        named = [
            i
            for i in found
            if i != declaration.index and tokens[i - 1] not in (".", "->") and code.place[i] != DIRECTIVE
        ]
        is_only = len(self.declared[tokens[declaration.index]]) == 1
        return named if is_only else [i for i in named if self.find(i) is declaration]

    def lambda_at(self, index: int) -> Lambda | None:
        """The innermost one whose body holds this token."""
        position = bisect_right(self.lambdas, index, key=attrgetter("start"))
        found = self.lambdas[position - 1] if position else None
        while found and not found.body[0] <= index < found.body[1]:
            found = found.outer
        return found

    def _sorted(self, rivals: list[Declaration]) -> tuple[list[int], list[Declaration], list[Declaration]]:
        """The positions of those with a scope, those themselves, and those that the whole file sees."""
        ordered, whole = sorted(rivals, key=attrgetter("index")), len(self.code.tokens)
        local = [each for each in ordered if each.scope[1] < whole]
        return (
            [each.index for each in local],
            local,
            [each for each in ordered if each.scope[1] == whole][-_MAX_RIVALS:],
        )

    def qualifiers_in(self, start: int, end: int) -> frozenset[str]:
        tokens = self.code.tokens[start:end]
        if not self.qualifiers:
            return frozenset(tokens)
        return frozenset(tokens).union(*(self.qualifiers[each] for each in self.qualifiers.keys() & tokens))

    def with_qualifiers(self, start: int) -> int:
        """The first of the masked tokens that lead up to this one."""
        while start - 1 in self.masked:
            start -= 1
        return start

    def span(self, node: Node) -> Range:
        starts = self.code.starts
        return bisect_right(starts, node.start_byte) - 1, bisect_left(starts, node.end_byte)

    def _visit(self, nodes: list[Node], outer_scope: Range, outer_struct: str) -> None:
        """Expressions are entered only if they have a brace, as a lambda does."""
        find = self.code.source.text.find
        for node in nodes:
            kind, scope, struct = node.type, outer_scope, outer_struct
            if kind in _LEAVES:
                continue
            if kind == "function_definition":
                self._function(node, scope, struct)
                continue
            if kind == "expression_statement" and find("{", node.start_byte, node.end_byte) < 0:
                continue
            if kind in _SCOPES:
                scope = self.span(node)
            if kind in _DECLARED:
                self._declare(node, _DECLARED[kind], scope)
            elif kind in _NAMERS:
                name = self._name(node, scope)
                struct = name if kind in _STRUCTS else struct
            elif kind == "lambda_expression":
                self._lambda(node)
            if kind in _ALWAYS_ENTERED or find("{", node.start_byte, node.end_byte) >= 0:
                self._visit(node.named_children, scope, struct)

    def _add(self, declaration: Declaration) -> None:
        self.declared.setdefault(self.code.tokens[declaration.index], []).append(declaration)

    def _name(self, node: Node, scope: Range) -> str:
        name = name_node(node.child_by_field_name("name"))
        if node.type.endswith("parameter_declaration") and not name:
            name = (
                next(walk(node.named_children[-1], "type_identifier"), None) if node.named_children else None
            )
        if not name or (node.type in _STRUCTS and not node.child_by_field_name("body")):
            return "(unnamed)"
        index, target = self.code.at(name.start_byte), node.child_by_field_name("type")
        if node.type == "alias_declaration" and target:
            start, end = self.span(target)
            stars = self.code.tokens[start:end].count("*")
            self._add(
                Declaration(
                    Kind.ALIAS,
                    index,
                    self._outside_template(node, scope),
                    type=(start, end - stars),
                    pointers=stars,
                )
            )
        elif node.type in _STRUCTS or node.type == "namespace_definition":
            self._add(Declaration(Kind.TYPE, index, self._outside_template(node, scope)))
        else:
            self._add(Declaration(Kind.UNKNOWN, index, scope))
        return self.code.tokens[index]

    def _outside_template(self, node: Node, scope: Range) -> Range:
        is_template = self.code.tokens[scope[0]] == "template" and scope[1] - self.span(node)[1] <= 1
        return (0, len(self.code.tokens)) if is_template else scope

    def _declare(self, node: Node, kind: Kind, scope: Range) -> None:
        written = node.child_by_field_name("type")
        if not written:
            return
        tokens = self.code.tokens
        (start, end), type_span = self.span(node), self.span(written)
        if node.type == "for_range_loop":
            end = tokens.index(":", start, end) if ":" in tokens[start:end] else start
        statement = (self.with_qualifiers(start), end)
        for first, last in self.code.split(type_span[1], end - (tokens[end - 1] == ";")):
            declaration = Declaration(kind, first, scope, statement, type_span, first)
            if not self._read_declarator(declaration, last):
                continue
            owner = self.owner[first]
            if (
                isinstance(owner, Function)
                and owner.opener < first < owner.body[0]
                and kind is Kind.PARAMETER
            ):
                owner.parameters.append(declaration)
            elif not owner and tokens[declaration.index + 1] == "(" and kind in (Kind.VARIABLE, Kind.FIELD):
                declaration.kind, declaration.scope = Kind.FUNCTION, self._outside_template(node, scope)
            self._add(declaration)

    def _read_declarator(self, declaration: Declaration, last: int) -> bool:
        code, tokens, index = self.code, self.code.tokens, declaration.start
        while index < last and (tokens[index] in _DECORATIONS or index in self.masked):
            if tokens[index] == "*":
                declaration.pointers += index not in self.masked
            elif tokens[index] in ("&", "&&"):
                declaration.is_reference = True
            index += 1
        if tokens[index] == "[":
            for start, _ in code.arguments(index):
                self._add(Declaration(Kind.UNKNOWN, start, declaration.scope))
        if index >= last or not is_name(tokens[index]):
            return False
        while tokens[index + 1] == "::":
            index += 2
        declaration.index = index
        index += 1
        while index < last and (tokens[index] in ("[", ")") or index in self.masked):
            declaration.rank += tokens[index] == "["
            index = code.skip(index)
        declaration.end = index
        declaration.value = (index + (tokens[index] == "=") if index < last else last, last)
        return True

    def _function(self, node: Node, scope: Range, struct: str) -> None:
        code, (start, end) = self.code, self.span(node)
        declarator, body, name = function_declarator(node), node.child_by_field_name("body"), name_node(node)
        parameters = declarator and declarator.child_by_field_name("parameters")
        if not (parameters and body):
            self._visit([body] if body else [], scope, struct)
            return
        opener = code.at(parameters.start_byte)
        index = code.at(name.start_byte) if name and name.type != "type_identifier" else start
        start = self.with_qualifiers(start)
        is_template = code.tokens[scope[0]] == "template" and scope[1] == end
        is_member = bool(struct) or code.tokens[index - 1] == "::"
        is_operator = "operator" in code.tokens[start:opener] or code.tokens[index] == "~"
        title = (struct or "operator") if is_operator else code.tokens[index]
        qualifiers = self._function_qualifiers(start, opener, title)
        function = Function(
            title,
            index,
            start,
            (scope[0], start) if is_template else None,
            opener,
            self.span(body),
            body,
            qualifiers,
            not (is_member or is_operator),
        )
        self.functions.append(function)
        self.owner[start:end] = [function] * (end - start)
        if not is_operator and (result := node.child_by_field_name("type")):
            stars = code.tokens[self.span(result)[1] : index].count("*")
            outer = self._outside_template(node, scope)
            self._add(
                Declaration(
                    Kind.FUNCTION, index, outer, (start, end), self.span(result), end=opener, pointers=stars
                )
            )
        self._visit([parameters, body], (start, end), "")

    def _function_qualifiers(self, start: int, end: int, name: str) -> frozenset[str]:
        """With those of its prototypes. A method of a class inside a device function is on the device."""
        found, outer = self.qualifiers_in(start, end), self.owner[start]
        if isinstance(outer, Function) and outer.on_device:
            return found | {"__device__"}
        prototypes = (
            each for each in self.declared.get(name, ())[:_MAX_RIVALS] if self.owner[each.index] is None
        )
        if found.isdisjoint(("__device__", "__host__", "__global__")):
            return found.union(
                *(
                    self.qualifiers_in(each.statement[0], each.index) & {"__device__", "__host__"}
                    for each in prototypes
                    if each.kind is Kind.FUNCTION
                )
            )
        return found

    def _lambda(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        if not body:
            return
        start, span = self.code.at(node.start_byte), self.span(body)
        self.lambdas.append(Lambda(start, span, body, self.lambda_at(start)))
        outer, qualifiers = self.owner[start], self.qualifiers_in(start, span[0])
        if "__device__" in qualifiers and not (isinstance(outer, Function) and outer.on_device):
            function = Function(
                f"lambda {start}", start, start, None, self.code.skip(start), span, body, qualifiers, False
            )
            self.functions.append(function)
            self.owner[start : span[1]] = [function] * (span[1] - start)
