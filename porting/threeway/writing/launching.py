"""A changed launch is edited where it stands. A new one is modelled on a launch that the twin has."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from porting.threeway.matching.counterpart import Counterpart
from porting.threeway.matching.revisions import Revision
from porting.threeway.matching.steps import Step
from porting.threeway.matching.world import World, arguments_by_name
from porting.threeway.reading.atoms import Atoms, Call, Kind, elements, keys, names, texts
from porting.threeway.reading.launches import command_group_of
from porting.threeway.reading.model import Form, Launch, Piece, Routine
from porting.threeway.reading.ranges import geometry, is_range
from porting.threeway.writing.callees import callee
from porting.threeway.writing.deduction import deduced, functor_edits
from porting.threeway.writing.edits import ConflictError, Edit, edited, insertion, replacement
from porting.threeway.writing.geometry import fresh_ranges, geometry_edits
from porting.threeway.writing.host_values import captured, needs_host
from porting.threeway.writing.idioms import Idioms, item_of, queue_of
from porting.threeway.writing.layout import Indenter, removal
from porting.threeway.writing.merge import Merger
from porting.threeway.writing.render import Renderer
from porting.threeway.writing.resizing import dynamic_size_edits
from porting.threeway.writing.sameness import same
from porting.threeway.writing.signatures import capture_text
from porting.threeway.writing.sub_groups import pin_attribute, sub_group_size, uses_warps
from porting.threeway.writing.target import Target

BodyWriter = Callable[[Target, str], str]
"""Writes a routine's statements, for a header at this indentation."""


def functor_name(kernel: str) -> str:
    words = [word for word in kernel.split("_") if word.lower() not in ("cuda", "kernel", "k")]
    return "".join(word[:1].upper() + word[1:] for word in words) + "KernelFunctor"


def _parts(piece: Piece) -> tuple[Launch, Call]:
    assert piece.launch and piece.launch.call
    return piece.launch, piece.launch.call


def is_same_kernel(world: World, before: Piece, after: Piece) -> bool:
    old, new = _parts(before)[1].name.key, _parts(after)[1].name.key
    return old == new or bool(world.named(new) and world.named(new) == world.named(old))


def launch_edits(target: Target, before: Piece, after: Piece, twin: Piece) -> list[Edit]:
    return (
        _call_edits(target, before, after, twin)
        + geometry_edits(target, before, after, twin)
        + dynamic_size_edits(target, before, after, twin)
    )


def _call_edits(target: Target, before: Piece, after: Piece, twin: Piece) -> list[Edit]:
    old, new = _parts(before)[1], _parts(after)[1]
    assert twin.launch
    if twin.launch.call:
        body, captures = twin.launch.kernel, list[Edit]()
        if body and not any(
            needs_host(words, target.routine) for words in _mirrored(target, old, twin.launch.call)
        ):
            new, captures = captured(target, after, body, old.arguments)
        return captures + Merger(target, after, twin).call(old, new, twin.launch.call)
    if texts([*old.template, *old.parentheses]) == texts([*new.template, *new.parentheses]):
        return []
    kernel, body = next(iter(target.world.named(new.name.key)), None), twin.launch.kernel
    if kernel is None or body is None or body not in kernel.twins:
        raise ConflictError(
            "the twin's lambda holds this kernel's code, and the kernel is not in this change"
        )
    was, now = (
        arguments_by_name(kernel.before, before) or arguments_by_name(kernel.after, before),
        arguments_by_name(kernel.after, after),
    )
    held_as = target.world.counterpart(kernel, body).names
    edits = []
    for name, argument in now.items():
        if (
            name in was
            and texts(was[name]) != texts(argument)
            and [target.key(word) for word in argument] != [held_as.get(name)]
        ):
            held = held_as.get(name)
            if value := _own_argument(target, twin, held, (was[name], argument)):
                edits += Merger(target, after, twin).merge(was[name], argument, value)
                continue
            if (
                held is None
                or list(held_as.values()).count(held) > 1
                or [target.key(word) for word in was[name]] != [held]
            ):
                raise ConflictError(
                    f"`{name}` gets a new argument, and its uses cannot be told apart in the twin's lambda"
                )
            text = capture_text(target, after, argument, kernel.latest.variables.get(name))
            rest = "".join(texts(body.atoms)).replace("".join(text.split()), "@")
            if "@" in rest and not re.search(rf"\b{re.escape(held)}\b", rest):
                continue  # Every use has the new argument already.
            uses = [atom for atom in body.atoms if atom.key == held and atom.kind is Kind.NAME]
            edits += [Edit(target.source, atom.start, atom.end, text, is_cosmetic=True) for atom in uses]
    return edits


def _mirrored(target: Target, ours: Call, theirs: Call) -> list[Atoms]:
    """The arguments that the twin writes inside its lambda just as CUDA does."""
    return [
        words for words in ours.arguments if any(same(target, words, other) for other in theirs.arguments)
    ]


def _own_argument(target: Target, launch: Piece, name: str | None, versions: Sequence[Atoms]) -> Atoms | None:
    """The value of a variable in which the twin works an argument out, for this launch alone."""
    assert target.pair
    host = target.pair.twin
    value = host.constant(name) if name and name in host.locals else None
    users = [piece for piece in host.pieces if name in piece.names and name not in piece.declares]
    is_own = name not in target.pair.names.values() and users == [launch]
    return value if value and is_own and any(same(target, words, value) for words in versions) else None


@dataclass(frozen=True, slots=True)
class _Model:
    """A launch of the twin's, and the CUDA launch that it stands for, if any."""

    piece: Piece
    host: Routine
    step: Step | None
    pair: Counterpart | None

    @property
    def launch(self) -> Launch:
        assert self.piece.launch
        return self.piece.launch


def model_for(target: Target, kernel: str, place: Piece | None = None) -> _Model | None:
    """At best one of the same kernel, in the same function, and close by."""
    world = target.world
    pairs = [world.counterpart(r, twin) for r in world.revisions for twin in r.twins if twin.launches]
    claims = {step.twin: (step, pair) for pair in pairs for step in pair.steps if step.twin and step.before}
    models = [
        _Model(piece, host, *claims.get(piece, (None, None)))
        for host in target.source.routines
        for piece in host.launches
    ]

    def merit(model: _Model) -> tuple[bool, bool, bool, int]:
        step = model.step
        distance = abs(step.latest.start - place.start) if step and place else 1 << 30
        return _runs_same(world, model, kernel), model.host is target.twin, not model.launch.setup, -distance

    return max(models, key=merit, default=None)


def _runs_same(world: World, model: _Model, kernel: str) -> bool:
    old = _parts(model.step.versions[0])[1].name.key if model.step else None
    return old is not None and (
        old == kernel or bool(world.named(old) and world.named(old) == world.named(kernel))
    )


def new_launch(target: Target, piece: Piece, indent: str, write_body: BodyWriter) -> str:
    call = _parts(piece)[1]
    model = model_for(target, call.name.key, piece)
    if model is None:
        raise ConflictError("the twin has no launch to model a new one on")
    source, launch = target.source, model.launch
    kernel = next(iter(target.world.named(call.name.key)), None)
    is_same = _runs_same(target.world, model, call.name.key)
    maker = launch.setup[0] if launch.setup and not launch.kernel else None
    edits = _ranges(target, piece, model) + _queue(target, model) + _label(target, model, piece)
    if launch.call and is_same and model.host is target.twin and model.step:
        edits += _call_edits(target, model.step.versions[0], piece, model.piece)
        if kernel:
            edits += functor_edits(
                target, kernel.latest, piece, model.piece, kernel.versions[0].template_names
            )
    elif launch.call and (
        is_same or not launch.kernel or not (kernel and kernel.twins and kernel.twins[0].form is Form.LAMBDA)
    ):
        edits += _new_call(target, piece, model, kernel, is_same=is_same)
    elif kernel and launch.kernel:
        edits += _new_body(target, piece, model, kernel, write_body)
    else:
        raise ConflictError(
            "the twin writes its kernels inside their launches, and this kernel is not in this change"
        )
    if (
        kernel
        and launch.kernel
        and not is_same
        and uses_warps(target.world, kernel.latest)
        and not Idioms(source).sub_group_size([launch.kernel.header.atoms])
    ):
        edits.append(
            insertion(
                source, launch.kernel.header.end, " " + pin_attribute(sub_group_size(_inside(target, kernel)))
            )
        )
    text = edited(source, edits, model.piece.start, model.piece.end)
    if maker:
        text = f"{edited(source, edits, maker.start, maker.end)}\n{source.indent_at(model.piece.start)}{text}"
    text = Indenter(source.indent_at(model.piece.start), indent, *[target.idioms.indent_unit] * 2)(
        text.replace("\r\n", "\n")
    )
    if maker and _shares_block(target, piece):
        unit = target.idioms.indent_unit
        return "{\n" + indent + unit + text.replace("\n", "\n" + unit) + "\n" + indent + "}"
    return text


def _shares_block(target: Target, piece: Piece) -> bool:
    """Then the functor's variable needs a scope of its own."""
    is_bare = piece.parent is not None and (not piece.parent.brace or piece.parent.head == "switch")
    return is_bare or any(
        other is not piece and other.parent is piece.parent for other in target.routine.launches
    )


def _inside(target: Target, kernel: Revision) -> Target:
    return Target(target.world, kernel, target.source, effects=target.effects)


def _ranges(target: Target, piece: Piece, model: _Model) -> list[Edit]:
    ours, sizes = geometry(piece, target.routine), model.launch.sizes
    old = model.step.after if model.step and model.host is target.twin else None
    theirs = geometry(old, target.routine) if old else None
    if ours and theirs and old and target.twin:
        is_alike = all(
            list(map(texts, a.axes)) == list(map(texts, b.axes))
            for a, b in ((ours.grid, theirs.grid), (ours.block, theirs.block))
        )
        used = {name for words in _parts(old)[0].sizes[:2] for name in names(words)}
        if is_alike and all(
            target.routine.declaration(name, piece) in (None, target.routine.declaration(name, old))
            for name in used
        ):
            return []
    if len(sizes) != 2:
        raise ConflictError("the twin's launches give their ranges in a way that a new one cannot copy")
    rank = Idioms(target.source, model.launch.kernel).rank
    held = (model.host.variable(name) for words in sizes for name in names(words))
    has_ranges = any("range" in keys(words) for words in sizes) or any(v and is_range(v) for v in held)
    as_numbers = rank == 1 and not has_ranges
    texts_ = fresh_ranges(target, piece, rank, as_numbers=as_numbers)
    return [replacement(target.source, words, text) for words, text in zip(sizes, texts_, strict=True)]


def _queue(target: Target, model: _Model) -> list[Edit]:
    theirs = queue_of(model.host)
    if command_group_of(model.piece):
        return [replacement(target.source, model.piece.atoms[:2], target.queue())]
    if theirs is None or theirs == target.own_queue:
        return []
    atoms = model.piece.atoms
    if atoms[0].key == theirs[0]:
        return [replacement(target.source, atoms[:2], target.queue())]
    return [
        replacement(target.source, [atom], target.queue(as_pointer=theirs[1]))
        for atom in atoms
        if atom.key == theirs[0]
    ]


def _label(target: Target, model: _Model, piece: Piece) -> list[Edit]:
    """A kernel's name must be unique, and is optional."""
    label, name = model.launch.name, _parts(piece)[1].name.key
    if not label:
        return []
    earlier = sum(other.head == name for other in target.routine.source.launches if other.start < piece.start)
    is_free = not earlier and not re.search(rf"class\s+{re.escape(name)}\b", target.source.text)
    is_safe = is_free and not target.routine.template and model.launch.call is None
    return [replacement(target.source, label, f"<class {name}>" if is_safe else "")]


def _new_call(
    target: Target, piece: Piece, model: _Model, kernel: Revision | None, *, is_same: bool
) -> list[Edit]:
    call, launch, source = _parts(piece)[1], model.launch, target.source
    assert launch.call
    is_functor = launch.kernel is None
    call, captures = captured(target, piece, launch.kernel, ()) if launch.kernel else (call, [])
    inner = Target(
        target.world,
        target.revision,
        source,
        target.pair,
        target.names,
        target.effects,
        item_of(launch.kernel) if launch.kernel else None,
        target.own_queue,
    )
    render = Renderer(inner, piece, piece.atoms)
    is_new = kernel is not None and not kernel.twins
    if kernel is None and not target.world.twin_name(call.name.key):
        raise ConflictError(f"the kernel `{call.name.text}` is neither in this change nor in the twin")
    if kernel and is_new and kernel.before:
        target.effects.borrowed.append(call.name.key)
    known = (
        None if is_functor and is_new else callee(target.world, call.name.key, len(call.arguments), source)
    )
    arguments = render.arguments(call, known) if known else [render(words) for words in call.arguments]
    name = functor_name(call.name.key) if is_functor and is_new else render.word(call.name)
    text = Indenter(target.routine.source.indent_at(piece.start), source.indent_at(launch.call.name.start))(
        ", ".join(arguments).replace(", \n", ",\n")
    )
    template = [render(words) for words in elements(call.template)]
    template += deduced(target, kernel.latest, piece).values() if kernel and is_functor else ()
    name += f"<{', '.join(template)}>" * bool(template)
    return [
        *captures,
        replacement(source, [launch.call.name, *launch.call.template], name),
        Edit(source, launch.call.parentheses[0].end, launch.call.parentheses[-1].start, text),
        *(removal(source, setup.start, setup.end) for setup in launch.setup if launch.kernel and not is_same),
    ]


def _new_body(
    target: Target, piece: Piece, model: _Model, kernel: Revision, write_body: BodyWriter
) -> list[Edit]:
    body, source = model.launch.kernel, target.source
    assert body
    old = model.step.versions[0] if model.step and model.host is target.twin else None
    if old and body in kernel.twins and not kernel.is_changed:
        return _call_edits(target, old, piece, model.piece)
    inner = _inside(target, kernel)
    inner.own_item = item_of(body)
    for name, argument in arguments_by_name(kernel.latest, piece).items():
        if name in kernel.latest.reassigned:
            raise ConflictError(f"the kernel assigns to `{name}`, which a lambda's capture does not allow")
        inner.names[name] = capture_text(target, piece, argument, kernel.latest.variables.get(name))
    inner.names |= deduced(target, kernel.latest, piece)
    used = {word for text in inner.names.values() for word in re.findall(r"\w+", text)}
    inner.names |= {name: name + "_" for name in (kernel.latest.locals - set(inner.names)) & used}
    first = body.pieces[0].start if body.pieces else body.body
    indent = source.indent_at(first).removesuffix(target.idioms.indent_unit)
    end = body.pieces[-1].end if body.pieces else body.body
    return [
        Edit(source, body.body, end, write_body(inner, indent)),
        *(removal(source, setup.start, setup.end) for setup in model.launch.setup),
    ]
