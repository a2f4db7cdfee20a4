"""A function's statements, as ranges of tokens, and what they write."""

from bisect import bisect_right
from operator import attrgetter

from tree_sitter import Node

from analysis.syntax import children
from porting.translate.program import Program
from porting.translate.reading.code import Range, is_name
from porting.translate.reading.outline import Declaration, Function, Kind, Lambda
from porting.translate.reading.types import ARITHMETIC

ASSIGNMENTS = frozenset(["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"])
KEYWORDS = frozenset(
    ["if", "for", "while", "switch", "return", "sizeof", "alignof", "decltype", "constexpr", "else"]
)
KEYWORDS |= {
    "static_cast",
    "reinterpret_cast",
    "const_cast",
    "static_assert",
    "assert",
    "unsigned",
    *ARITHMETIC,
}
NOWHERE = (0, 0)

_END_BYTE = attrgetter("end_byte")
_KINDS = {
    **dict.fromkeys(["compound_statement", "case_statement"], "block"),
    **dict.fromkeys(["for_statement", "while_statement", "do_statement", "for_range_loop"], "loop"),
    **dict.fromkeys(
        ["type_definition", "alias_declaration", "static_assert_declaration", "using_declaration"], "type"
    ),
    **dict.fromkeys(
        ["struct_specifier", "union_specifier", "enum_specifier", "namespace_alias_definition"], "type"
    ),
    **{
        f"{kind}_statement": kind
        for kind in ("if", "switch", "return", "break", "continue", "goto", "labeled")
    },
    "declaration": "declaration",
    "ERROR": "unreadable",
}


class Statement:
    """Its children are read only when they are asked for."""

    def __init__(self, program: Program, node: Node) -> None:
        self._program, self._node = program, node
        self._inner: list[Node] | None = None
        self._read: dict[int, Statement] = {}
        keyword, self.end = program.outline.span(node)
        self.kind, self.start = _KINDS.get(node.type, "other"), program.outline.with_qualifiers(keyword)
        self.head: Range = NOWHERE
        """All that decides whether the children run."""
        self.parts: tuple[Range, Range, Range] | None = None
        """The initialiser, the condition and the step. None if a macro or a range stands for them."""
        if self.kind in ("if", "loop", "switch"):
            self._read_head(keyword)

    @property
    def children(self) -> list["Statement"]:
        return [*map(self._child, range(len(self._nodes())))]

    def child_at(self, index: int) -> "Statement | None":
        nodes = self._nodes()
        position = bisect_right(nodes, self._program.code.starts[index], key=_END_BYTE)
        child = self._child(position) if position < len(nodes) else None
        return child if child and child.start <= index else None

    def part_at(self, index: int) -> Range:
        """The expression or simple statement that holds a token which is in none of the children."""
        parts = [*(self.parts or ()), self.head, (self.start, self.end)]
        return next((part for part in parts if part[0] <= index < part[1]), NOWHERE)

    def jumps(self) -> list["Statement"]:
        """The jumps that leave this statement."""
        if self.kind in ("return", "break", "continue"):
            return [self]
        own = {"loop": ("break", "continue"), "switch": ("break",)}.get(self.kind, ())
        return [jump for child in self.children for jump in child.jumps() if jump.kind not in own]

    def _nodes(self) -> list[Node]:
        if self._inner is None:
            node, inner = self._node, []
            if self.kind in ("block", "labeled"):
                inner = children(node)[node.type != "compound_statement" and self._has_label() :]
            elif self.head != NOWHERE:
                otherwise = children(node.child_by_field_name("alternative"))
                inner = [*filter(None, map(node.child_by_field_name, ("body", "consequence"))), *otherwise]
            self._inner = [child for child in inner if child.end_byte > child.start_byte]
        return self._inner

    def _has_label(self) -> bool:
        return any(map(self._node.child_by_field_name, ("value", "label")))

    def _child(self, position: int) -> "Statement":
        if position not in self._read:
            self._read[position] = Statement(self._program, self._nodes()[position])
        return self._read[position]

    def _read_head(self, keyword: int) -> None:
        code, tokens = self._program.code, self._program.tokens
        opener = code.match.get(self.end - 2, keyword) if tokens[keyword] == "do" else keyword + 1
        opener += tokens[opener] == "constexpr"
        first, last = opener + 1, code.match.get(opener, opener)
        if tokens[keyword] not in ("if", "for", "while", "do", "switch"):
            self.head = (keyword, last + 1)
            return
        self.head = (first, last)
        marks = [index for index in range(first, last) if tokens[index] == ";"]
        if len(marks) == 2:
            self.parts = ((first, marks[0]), (marks[0] + 1, marks[1]), (marks[1] + 1, last))
        elif not marks and tokens[keyword] != "for":
            self.parts = (NOWHERE, self.head, NOWHERE)


class Statements:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._bodies: dict[Range, Statement] = {}
        self._returns: dict[Range, list[Statement]] = {}
        self._paths: dict[int, list[Statement]] = {}

    def body(self, owner: Function | Lambda) -> Statement:
        if owner.body not in self._bodies:
            self._bodies[owner.body] = Statement(self.program, owner.node)
        return self._bodies[owner.body]

    def owner(self, index: int) -> Function | Lambda | None:
        """The innermost lambda or function of device code whose body holds this token."""
        function = self.program.device_function(index)
        if not function or index < function.body[0]:
            return None
        inner = self.program.outline.lambda_at(index) if self.program.outline.lambdas else None
        return inner if inner and inner.start > function.body[0] else function

    def path(self, index: int) -> list[Statement]:
        """The statements of a device function and its lambdas around this token, outermost first."""
        if index not in self._paths:
            owner = self.owner(index)
            path = [*self.path(owner.start)] if isinstance(owner, Lambda) else []
            statement = owner and self.body(owner)
            while statement:
                path.append(statement)
                statement = statement.child_at(index)
            self._paths[index] = path
        return self._paths[index]

    def returns(self, owner: Function | Lambda) -> list[Statement]:
        """With each `goto`, and without those of its lambdas."""
        if owner.body not in self._returns:
            within = self.program.code.within
            words = sorted(within("return", owner.body) + within("goto", owner.body))
            leaves = (self.path(index)[-1] for index in words if self.owner(index) is owner)
            self._returns[owner.body] = [
                each for each in leaves if each.kind in ("return", "goto", "unreadable")
            ]
        return self._returns[owner.body]


def is_written(program: Program, index: int, declaration: Declaration) -> bool:
    """Whether this use of a variable may change it. A write through a pointer does not."""
    code, tokens, after = program.code, program.tokens, index + 1
    while tokens[after] in ("[", ".", "->"):
        if tokens[after] == "->" or (declaration.pointers and not declaration.rank):
            return False
        after = code.skip(after) + (tokens[after] == ".")
    before = tokens[index - 1]
    if "++" in (before, tokens[after]) or "--" in (before, tokens[after]) or tokens[after] == "(":
        return True
    if before == "*" and declaration.pointers:
        return False
    if tokens[after] in ASSIGNMENTS or (before == "&" and tokens[index - 2] in ("(", ",", "=", ")")):
        return True
    if before == "=" and tokens[index - 3] == "&" and "const" not in tokens[max(index - 6, 0) : index]:
        return True
    if (
        (before, tokens[after]) == ("(", ")")
        and tokens[after + 1] in ASSIGNMENTS
        and tokens[index - 2] != "*"
    ):
        return True
    opener = code.enclosing_opener(index) if before in ("(", ",") and tokens[after] in (")", ",") else None
    return opener is not None and (
        _may_write_arguments(program, opener) or (declaration.rank > 0 and after == index + 1)
    )


def _may_write_arguments(program: Program, opener: int) -> bool:
    code, index = program.code, program.code.operand_start(opener)
    callee = (
        code.tokens[opener - 1]
        if is_name(code.tokens[opener - 1])
        else code.tokens[code.operand_start(code.skip(opener))]
    )
    if callee in code.macros:
        body = code.body(code.macros[callee][0])
        return not (ASSIGNMENTS.isdisjoint(body) and code.macros.keys().isdisjoint(body))
    declared = program.outline.declared.get(callee)
    if not declared:
        is_pure = callee in KEYWORDS or program.namespaces.qualified(index)[0] in program.mappings
        return is_name(callee) and not is_pure
    for each in declared[:8]:
        is_lambda = each.kind is Kind.VARIABLE and code.tokens[each.value[0]] == "["
        is_seen = is_lambda or each.kind is Kind.FUNCTION
        parameters = code.arguments(code.skip(each.value[0]) if is_lambda else each.end) if is_seen else []
        words = [code.tokens[start:end] for start, end in parameters]
        if not is_seen or any(("&" in w or "&&" in w) and "const" not in w for w in words):
            return each.kind is not Kind.ALIAS
    return False
