"""A source file as routines, and a routine as a flat run of pieces."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from porting.threeway.reading.atoms import Atom, Atoms, Call, Kind, elements, key_at, names, texts
from porting.threeway.reading.declarations import Variable, declared_names, pointed_name, variables
from porting.threeway.reading.expressions import ASSIGNMENTS
from porting.threeway.reading.neutral import neutral_words


class Role(Enum):
    STATEMENT = auto()
    OPEN = auto()
    """A block's header and its `{`. A block without braces has a CLOSE of no width."""
    CLOSE = auto()
    LABEL = auto()
    DIRECTIVE = auto()
    LAUNCH = auto()
    DEFINITION = auto()
    """A function or struct, seen from the scope that holds it."""
    FOREIGN = auto()
    """CUDA code that the preprocessor keeps for some other GPU, and the lines that say so."""


@dataclass(eq=False)
class Launch:
    """A kernel launch. `call` is None where the kernel's code is the launch's own lambda.

    In CUDA `sizes` are the grid, the block and the bytes of shared memory; in SYCL, the two ranges.
    """

    call: Call | None
    sizes: list[Atoms]
    kernel: "Routine | None" = None
    """The lambda that SYCL runs."""
    handler: str = ""
    setup: list["Piece"] = field(default_factory=list)
    """What precedes the launch in its command group, or constructs its functor."""
    submission: "Piece | None" = None
    name: Atoms = ()
    """The `<class name>` of a `parallel_for`."""


@dataclass(eq=False)
class Piece:
    role: Role
    atoms: Atoms
    start: int
    end: int
    parent: "Piece | None" = None
    partner: "Piece | None" = None
    brace: Atom | None = None
    routine: "Routine | None" = None
    """What a DEFINITION defines."""
    launch: Launch | None = None
    index: int = 0

    @cached_property
    def words(self) -> list[Atom]:
        return neutral_words(self.atoms)

    @cached_property
    def text(self) -> tuple[str, ...]:
        return tuple(
            atom.key if atom.kind is Kind.LAMBDA else text
            for atom, text in zip(self.atoms, texts(self.atoms), strict=True)
        )

    @cached_property
    def variables(self) -> list[Variable]:
        return variables(self.words) if self.role in (Role.STATEMENT, Role.DIRECTIVE) else []

    @cached_property
    def declares(self) -> list[str]:
        if self.routine:
            return [self.routine.name]
        return [] if self.role in (Role.LAUNCH, Role.FOREIGN) else declared_names(self.words)

    @cached_property
    def names(self) -> set[str]:
        return self.routine.names if self.routine else names(self.atoms)

    @cached_property
    def depth(self) -> int:
        return len(self.ancestors)

    @cached_property
    def head(self) -> str:
        return "" if self.routine else key_at(self.words, 0)

    @property
    def ancestors(self) -> list["Piece"]:
        return [self.parent, *self.parent.ancestors] if self.parent else []


class Form(Enum):
    FILE = auto()
    STRUCT = auto()
    FUNCTION = auto()
    LAMBDA = auto()


@dataclass(eq=False)
class Routine:
    """A function or device lambda; or a scope, whose pieces are its declarations. `body` is after its `{`."""

    form: Form
    name: str
    source: "Source"
    header: Piece
    body: int
    owner: "Routine | None" = None
    pieces: list[Piece] = field(default_factory=list)
    signature: Call | None = None
    template: Atoms = ()
    atoms: Atoms = ()
    definition: Piece | None = None
    children: list["Routine"] = field(default_factory=list)

    @property
    def is_scope(self) -> bool:
        return self.form in (Form.FILE, Form.STRUCT)

    @property
    def is_call_operator(self) -> bool:
        return self.name == "operator()"

    @property
    def title(self) -> str:
        """A functor's call operator goes by its struct's name."""
        return self.owner.name if self.owner and (self.is_call_operator or not self.name) else self.name

    @cached_property
    def parameters(self) -> list[Atoms]:
        found = self.signature.arguments if self.signature else []
        return [] if [texts(words) for words in found] == [["void"]] else found

    @cached_property
    def parameter_names(self) -> list[str]:
        return [parameter_name(words) for words in self.parameters]

    @cached_property
    def template_names(self) -> list[str]:
        return [parameter_name(words) for words in elements(self.template)]

    @cached_property
    def names(self) -> set[str]:
        return names(self.atoms) | {name for piece in self.pieces for name in piece.names}

    @cached_property
    def locals(self) -> set[str]:
        declared = {name for piece in self.pieces for name in piece.declares}
        return {*self.parameter_names, *self.template_names, *declared} - {""}

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """The first declaration of each name."""
        found = [v for words in self.parameters for v in variables(words)]
        found += [v for piece in self.pieces for v in piece.variables]
        return {variable.name.key: variable for variable in reversed(found)}

    @cached_property
    def reassigned(self) -> set[str]:
        return {name for piece in self.pieces for name in assigned_names(piece)}

    @cached_property
    def launches(self) -> list[Piece]:
        return [piece for piece in self.pieces if piece.launch]

    @cached_property
    def is_kernel(self) -> bool:
        """Of CUDA code."""
        return any(atom.key == "__global__" for atom in self.header.atoms)

    @cached_property
    def is_device(self) -> bool:
        """Of CUDA code."""
        marked = any(
            a.key in ("__global__", "__device__") or a.key.endswith("_DEVICE") for a in self.header.atoms
        )
        return marked or self.form is Form.LAMBDA

    def constant(self, name: str) -> Atoms | None:
        """The value that a name always has, here or in a scope around."""
        if name not in self.locals:
            return self.owner.constant(name) if self.owner else None
        variable = self.variables.get(name)
        is_fixed = variable and name not in self.reassigned and name not in self.parameter_names
        is_single = sum(name in piece.declares for piece in self.pieces) == 1
        return variable.value if variable and is_fixed and is_single else None

    def declaration(self, name: str, before: Piece | None = None) -> Piece | None:
        """The nearest piece before this one that declares the name."""
        earlier = self.pieces[: before.index if before else None]
        return next((piece for piece in reversed(earlier) if name in piece.declares), None)

    def variable(self, name: str) -> Variable | None:
        return self.variables.get(name) or (self.owner.variable(name) if self.owner else None)

    @property
    def outermost(self) -> "Routine":
        """The definition at file level that holds this routine."""
        return self.owner.outermost if self.owner and self.owner.owner else self

    def walk(self) -> Iterator["Routine"]:
        yield self
        for child in self.children:
            yield from child.walk()


def parameter_name(words: Atoms) -> str:
    declared = variables(words)
    return declared[0].name.key if declared else pointed_name(words)


def assigned_names(piece: Piece) -> set[str]:
    words, declared = piece.words, set(piece.declares)
    found = set()
    for at, word in enumerate(words):
        before, after = key_at(words, at - 1), key_at(words, at + 1)
        is_stepped = after in ("++", "--") or (before in ("++", "--") and after not in ("[", ".", "->"))
        is_set = after in ASSIGNMENTS and before != "*" and (after != "=" or word.key not in declared)
        if word.kind is Kind.NAME and (is_stepped or is_set):
            found.add(word.key)
    return found


@dataclass(eq=False)
class Source:
    """`text` is Latin-1, so that one character is one byte."""

    path: str
    text: str
    is_cuda: bool
    top: Routine = field(init=False)

    @cached_property
    def routines(self) -> list[Routine]:
        return list(self.top.walk())[1:]

    @cached_property
    def launches(self) -> list[Piece]:
        return [piece for routine in self.routines for piece in routine.launches]

    @cached_property
    def newline(self) -> str:
        return "\r\n" if 2 * self.text.count("\r\n") > self.text.count("\n") else "\n"

    def line_of(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def indent_at(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset + 1]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def of(self, words: Atoms) -> str:
        return self.text[words[0].outer_start : words[-1].outer_end] if words else ""
