"""`__shared__` variables as local memory, made the way this twin makes it."""

import re
from dataclasses import replace

from porting.threeway.matching.world import Site, arguments_by_name
from porting.threeway.reading.atoms import (
    Atoms,
    call_at,
    key_at,
    names,
    spelling,
    split,
    texts,
)
from porting.threeway.reading.declarations import Variable
from porting.threeway.reading.functors import Functor, functor_of
from porting.threeway.reading.lexer import lex
from porting.threeway.reading.model import Form, Launch, Piece, Routine
from porting.threeway.writing.edits import ConflictError, Edit, insertion
from porting.threeway.writing.layout import line_end
from porting.threeway.writing.render import Renderer
from porting.threeway.writing.runtime import element_count
from porting.threeway.writing.storage import Storage, launches_of, shared_variables
from porting.threeway.writing.target import Target, host_target
from porting.threeway.writing.variable_text import POINTER, is_taken_as_accessor
from porting.threeway.writing.work_group_size import follow_work_group

_LAST = (9, 0)
_HOOK = re.compile(r"is_base_of(?:_v)?\s*<\s*(\w+)\s*,.{0,400}?\.\s*(\w+)\s*\(\s*\w+\s*\)", re.DOTALL)
_ALIAS = re.compile(r"using\s+(\w+)\s*=\s*(?:sycl::)?local_accessor\s*<\s*\w+\s*,\s*\w+\s*>")


def declare(target: Target, piece: Piece, indent: str) -> str | None:
    """What the kernel's body needs, if anything. The rest goes into the target's effects."""
    statements = [Declaration(target, piece, variable).text() for variable in shared_variables(piece)]
    return f"\n{indent}".join(filter(None, statements)) or None


class Declaration:
    def __init__(self, target: Target, piece: Piece, variable: Variable) -> None:
        self._target, self._piece, self._variable = target, piece, variable
        name = variable.name.key
        is_kept = name in target.revision.versions[0].locals and target.local_name(name) in (
            target.twin.locals if target.twin else ()
        )
        self._name = (target.local_name(name) if is_kept else target.names.get(name)) or name
        follow_work_group(target, variable)
        render = Renderer(target, piece)
        self._element = render(
            [word for word in variable.base_type if not re.fullmatch(r"__align__|alignas|[()]|\d+", word.key)]
        )
        self._sizes = [render(words) for words in variable.dimensions]
        self._is_dynamic = variable.has("extern")

    def text(self) -> str | None:
        target, twin = self._target, self._target.twin
        is_array = 0 < len(self._sizes) <= 3 and (len(self._sizes) == 1 or self._is_only_indexed())
        is_free = not names([w for words in self._variable.dimensions for w in words]) & {
            name for piece in target.routine.pieces for name in piece.declares
        }
        if target.accessors is not None and is_array and is_free:
            return self._in_new_functor(target.accessors)
        if not self._is_dynamic and not self._suits_accessor():
            return self._in_body()
        if twin is None or not target.routine.is_kernel:
            raise ConflictError(
                "dynamic shared memory needs a local accessor at a launch, and none is at hand"
            )
        functor = functor_of(twin)
        if functor and (self._is_dynamic or functor.configuration or convention(target)):
            return self._as_member(functor)
        if functor or not launches_of(twin):
            if self._is_dynamic:
                raise ConflictError(
                    "dynamic shared memory needs a local accessor, and the twin's launch is not at hand"
                )
            return self._in_body()
        return self._at_launches(twin)

    def _suits_accessor(self) -> bool:
        target, twin = self._target, self._target.twin
        if twin is None or not target.routine.is_kernel or not self._sizes or len(self._sizes) > 3:
            return False
        if any(name.startswith("group_local_memory") for name in twin.source.top.names):
            return False
        used = names(lex(" ".join([self._element, *self._sizes]).encode("latin-1")))
        is_unfamiliar = (
            twin.form is Form.FUNCTION
            and not twin.is_call_operator
            and "local_accessor" not in twin.source.top.names
        )
        return (
            not (used & (twin.locals | set(target.names.values()) & target.routine.locals) or is_unfamiliar)
            and self._is_only_indexed()
        )

    def _is_only_indexed(self) -> bool:
        name = self._variable.name.key
        uses = [
            (p.words, at)
            for p in self._target.routine.pieces
            for at, word in enumerate(p.words)
            if word.key == name
        ]
        return all(
            key_at(words, at + 1) == "[" or is_taken_as_accessor(self._target, words, words[at])
            for words, at in uses
        )

    def _in_body(self) -> str:
        lines = (piece.words for piece in self._target.routine.pieces)
        uses = ((line, word) for line in lines for word in line if word.key == self._variable.name.key)
        if any(is_taken_as_accessor(self._target, *use) for use in uses):
            raise ConflictError(
                f"the twin's helper takes `{self._name}` as an accessor, and none can be made here"
            )
        self._target.adapted(f"`__shared__ {self._name}` became sycl::ext::oneapi::group_local_memory.")
        kind = self._element + "".join(f"[{size}]" for size in self._sizes)
        maker = f"sycl::ext::oneapi::group_local_memory_for_overwrite<{kind}>"
        return f"auto &{self._name} = *{maker}({self._target.item}.get_group());"

    def _range(self, sizes: list[str]) -> str:
        return f"{self._target.idioms.namespace}range<{len(sizes)}>({', '.join(sizes)})"

    def _pointer(self, accessor: str) -> str | None:
        """An accessor can be indexed, but is no pointer."""
        if self._is_only_indexed():
            self._target.names[self._variable.name.key] = accessor
            return None
        return f"{self._element} *{self._name} = {accessor}{POINTER};"

    def _at_launches(self, twin: Routine) -> str | None:
        target, source = self._target, twin.source
        is_inline = twin.form is Form.LAMBDA
        accessor = self._name if is_inline and self._is_only_indexed() else f"{self._name}_acc"
        kind = f"{target.idioms.namespace}local_accessor<{self._element}, {len(self._sizes)}>"
        for piece, launch in launches_of(twin):
            sizes = [self._dynamic_count(piece)] if self._is_dynamic else self._sizes
            _add_to_group(
                target, piece, launch, f"{kind} {accessor}({self._range(sizes)}, {launch.handler or 'cgh'});"
            )
            if launch.call:
                passed = accessor + POINTER.replace("template ", "") * (len(sizes) == 1)
                target.effects.edits.append(
                    insertion(source, launch.call.parentheses[-1].start, f", {passed}", _LAST)
                )
        target.adapted(f"`__shared__ {self._name}` became a local accessor.")
        if is_inline or not twin.signature:
            return self._pointer(accessor)
        parameter = f"{self._element} * {self._name}" if len(self._sizes) == 1 else f"{kind} {self._name}"
        target.effects.edits.append(
            insertion(source, twin.signature.parentheses[-1].start, f", {parameter}", _LAST)
        )
        return None

    def _site(self, launch: Piece | None = None) -> Site:
        target = self._target
        sites = [
            site
            for site in target.world.sites(target.revision, target.twin)
            if site.step.after and launch in (None, site.step.twin)
        ]
        if not sites or len({spelling(_bytes(site)) for site in sites}) > 1:
            raise ConflictError("the size of the dynamic shared memory cannot be told from one launch")
        return sites[0]

    def _count(self, site: Site) -> tuple[Atoms, str]:
        """The number of elements, and what to add to its text."""
        host = site.host.revision.latest
        size = _bytes(site)
        size = (host.constant(size[0].key) if len(size) == 1 else None) or size
        assert site.step.after and site.step.after.launch and site.step.after.launch.call
        template = split(site.step.after.launch.call.template[1:-1])
        given = dict(zip(self._target.routine.template_names, template, strict=False))
        element = given.get(spelling(self._variable.base_type), self._variable.base_type)
        count = element_count(size, element, host.constant)
        return (count, "") if count else (size, f" / sizeof({self._element})")

    def _dynamic_count(self, launch: Piece) -> str:
        site = self._site(launch)
        words, suffix = self._count(site)
        assert site.step.after
        text = Renderer(host_target(self._target, site.host), site.step.after, words)(words)
        return f"({text}){suffix}" if suffix else text

    def count(self, storage: Storage) -> str:
        """The number of elements, as the place that makes this storage can write it."""
        twin = self._target.twin
        assert twin
        if not self._is_dynamic:
            return self._sizes[0]
        launch = next((piece for piece, launch in launches_of(twin) if storage.piece in launch.setup), None)
        if launch is None and not ((functor := functor_of(twin)) and functor.configuration):
            raise ConflictError("the twin's local memory has a fixed size, and CUDA's is now dynamic")
        return self._dynamic_count(launch) if launch and not functor_of(twin) else self._member_count()

    def _member_count(self) -> str:
        """In terms of the functor's members."""
        target, site = self._target, self._site()
        words, suffix = self._count(site)
        assert site.step.after and site.step.after.launch and site.step.after.launch.call
        passed = zip(site.step.after.launch.call.arguments, target.routine.parameter_names, strict=False)
        members = {
            spelling(argument): member for argument, name in passed if (member := target.local_name(name))
        }
        host = host_target(target, site.host)
        for name in names(words) & host.routine.locals:
            if name not in members:
                raise ConflictError(
                    f"the dynamic shared memory's size depends on `{name}`, which the functor is not given"
                )
            host.names[name] = members[name]
        text = Renderer(host, site.step.after, words)(words)
        return f"({text}){suffix}" if suffix else text

    def _accessor(self, sizes: list[str]) -> tuple[str, str]:
        """Its type as the twin's functors spell it, and its size."""
        source = self._target.source
        texts = [source.text, *self._target.world.headers.sycl().values()]
        used = (name for name in sorted(source.top.names) if "local_acc" in name and name != "local_accessor")
        alias = next((found[1] for found in map(_ALIAS.search, texts) if found), next(used, None))
        rank = "" if alias and len(sizes) == 1 else f", {len(sizes)}"
        kind = f"{alias or 'sycl::local_accessor'}<{self._element}{rank}>"
        return kind, sizes[0] if len(sizes) == 1 else self._range(sizes)

    def _in_new_functor(self, accessors: list[tuple[str, str, str]]) -> str | None:
        kind, size = self._accessor([self._passed_count()] if self._is_dynamic else self._sizes)
        member = self._name + ("_" if self._is_only_indexed() else "_acc")
        accessors.append((kind, member, size))
        return self._pointer(member)

    def _passed_count(self) -> str:
        """For a new kernel, from what its launches pass."""
        target, counts = self._target, set()
        for host in target.routine.source.routines:
            for piece in (p for p in host.launches if p.head == target.routine.name and p.launch):
                assert piece.launch
                size = next(iter(piece.launch.sizes[2:]), ())
                size = (host.constant(size[0].key) if len(size) == 1 else None) or size
                passed = {
                    spelling(words): name for name, words in arguments_by_name(target.routine, piece).items()
                }
                if not size or not names(size) & host.locals <= passed.keys():
                    raise ConflictError(
                        "the size of the dynamic shared memory is not among the kernel's arguments"
                    )
                inner = replace(target, names={n: target.names[passed[n]] for n in names(size) & host.locals})
                count = element_count(size, self._variable.base_type, host.constant)
                text = Renderer(inner, piece, size)(count or size)
                counts.add(text if count else f"({text}) / sizeof({self._element})")
        if len(counts) != 1:
            raise ConflictError("the size of the dynamic shared memory cannot be told from one launch")
        return counts.pop()

    def _as_member(self, functor: Functor) -> str | None:
        target, struct = self._target, functor.struct
        source, unit = struct.source, target.idioms.indent_unit
        member = member_name(functor, self._name) + "acc" * (not self._is_only_indexed())
        if self._variable.name.key in target.revision.versions[0].locals and self._is_only_indexed():
            old = target.local_name(self._variable.name.key)
            member = old if old and old in struct.locals else member
        sizes = [self._member_count()] if self._is_dynamic else self._sizes
        kind, size = self._accessor(sizes)
        hook = functor.configuration
        handler = hook.parameter_names[0] if hook else "cgh"
        assert target.twin and target.twin.definition
        indent = source.indent_at(target.twin.definition.start)
        statement = f"\n{indent}{unit}{member} = {kind}({size}, {handler});"
        if hook:
            target.effects.edits.append(
                _after(target, hook.pieces[-1].end if hook.pieces else hook.body, statement, self._piece)
            )
        else:
            target.effects.edits += _new_hook(target, functor, indent)
            target.effects.edits.append(_after(target, target.twin.definition.end, statement, self._piece))
        last = functor.members[-1] if functor.members else struct.pieces[-1]
        target.effects.edits.append(_after(target, last.end, f"\n{indent}{kind} {member};", self._piece))
        target.adapted(
            f"`__shared__ {self._name}` became a local accessor, made in the functor's configuration."
        )
        return self._pointer(member)


def _bytes(site: Site) -> Atoms:
    launch = site.step.after.launch if site.step.after else None
    if launch is None or len(launch.sizes) < 3:
        raise ConflictError("the launch gives no size for the dynamic shared memory")
    return launch.sizes[2]


def member_name(functor: Functor, name: str) -> str:
    """As the functor's other members are named."""
    fields = [variable.name.key for piece in functor.members for variable in piece.variables]
    if fields and all(field.startswith("m_") for field in fields):
        return "m_" + name
    if fields and not any(field.endswith("_") for field in fields):
        return "_" * all(field.startswith("_") for field in fields) + name
    return name + "_"


def _after(target: Target, offset: int, text: str, piece: Piece) -> Edit:
    return insertion(target.source, line_end(target.source, offset) or offset, text, (9, piece.index))


def convention(target: Target) -> tuple[str, str] | None:
    """The base class that marks a functor as making local memory, and the method that is then called."""
    for routine in target.source.routines:
        functor = functor_of(routine)
        if functor and functor.configuration and ":" in (header := texts(functor.struct.header.words)):
            return header[-1], functor.configuration.name
    found = next(
        filter(None, map(_HOOK.search, [target.source.text, *target.world.headers.sycl().values()])), None
    )
    return (found[1], found[2]) if found else None


def _new_hook(target: Target, functor: Functor, indent: str) -> list[Edit]:
    found = convention(target)
    if found is None:
        raise ConflictError("the twin does not show how its functors get local memory")
    assert target.twin and target.twin.definition
    source, header, (tag, method) = target.source, functor.struct.header, found
    end = line_end(source, target.twin.definition.end) or target.twin.definition.end
    return [
        insertion(source, header.end, f"{',' if ':' in header.text else ' :'} public {tag}"),
        insertion(source, end, f"\n\n{indent}void {method}(sycl::handler& cgh) {{", (9, -1)),
        insertion(source, end, f"\n{indent}}}", (10, 0)),
    ]


def _add_to_group(target: Target, piece: Piece, launch: Launch, statement: str) -> None:
    source, edits = target.source, target.effects.edits
    order = (1, len(edits))
    if launch.submission:
        start = launch.submission.start
        edits.append(insertion(source, start, f"{statement}\n{source.indent_at(start)}", order))
        return
    if key_at(piece.atoms, 2) != ".parallel_for":
        raise ConflictError("the twin's launch has no command group in which to make local memory")
    indent = source.indent_at(piece.start)
    inner, method = indent + target.idioms.indent_unit, piece.atoms[2]
    closing = call_at(piece.atoms, 2).parentheses[-1]
    edits.append(insertion(source, method.start, f"submit([&](sycl::handler & cgh) {{\n{inner}"))
    edits += [
        insertion(source, method.start, f"{statement}\n{inner}", order),
        insertion(source, method.start, "cgh.", (2, 0)),
    ]
    edits.append(insertion(source, closing.end, f";\n{indent}}})"))
    for line in re.finditer(r"\n(?=[ \t]*\S)", source.text[piece.start : closing.end]):
        edits.append(
            Edit(
                source,
                piece.start + line.end(),
                piece.start + line.end(),
                target.idioms.indent_unit,
                (-1, 0),
                True,
            )
        )
