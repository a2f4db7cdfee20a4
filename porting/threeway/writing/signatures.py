"""A changed signature: its parameters and template parameters, followed into a functor's members."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from porting.threeway.matching.parameters import Slot, is_queue, plan
from porting.threeway.matching.spelling import stem
from porting.threeway.matching.world import arguments_by_name
from porting.threeway.reading.atoms import Atoms, Call, Kind, calls, elements, key_at, keys, spelling, texts
from porting.threeway.reading.declarations import Variable, variables
from porting.threeway.reading.expressions import chain, without_cast
from porting.threeway.reading.functors import Functor, functor_of
from porting.threeway.reading.model import Form, Piece, Role, Routine, Source, parameter_name
from porting.threeway.writing.callees import signature_plan
from porting.threeway.writing.deduction import deduced, functor_edits
from porting.threeway.writing.edits import (
    ConflictError,
    CudaOnlyError,
    Edit,
    insertion,
    list_edits,
    replacement,
)
from porting.threeway.writing.layout import line_end, removal
from porting.threeway.writing.local_memory import member_name
from porting.threeway.writing.merge import Merger
from porting.threeway.writing.render import Renderer, renamed
from porting.threeway.writing.target import Target, host_target, parameter_spelling
from porting.threeway.writing.value_types import is_narrow, is_wide

_COLUMN_PADDING = re.compile(r"(?<=\S) {2,}")


def signature_edits(target: Target) -> list[Edit]:
    """Also adds the new parameters to the target's names."""
    before, after, twin = target.revision.before, target.revision.after, target.twin
    assert before and after and twin
    if texts(before.header.words) == texts(after.header.words):
        raise CudaOnlyError("these attributes have no SYCL counterpart")
    if twin.form is Form.LAMBDA:
        return _Signature(target).captured()
    if twin.is_scope:
        return Merger(target, after.header, twin.header).merge(
            before.header.words, after.header.words, twin.header.words
        )
    return _Signature(target).edits()


class _Signature:
    def __init__(self, target: Target) -> None:
        assert target.twin and target.revision.before
        self._target, self._twin, self._source = target, target.twin, target.source
        self._before, self._after = target.revision.before, target.routine
        self._merger = Merger(target, self._after.header, self._twin.header)

    def edits(self) -> list[Edit]:
        target, twin = self._target, self._twin
        functor = functor_of(twin) if not self._after.is_call_operator else None
        edits = self._template(functor.struct if functor else twin)
        slots = signature_plan(target.world, target.revision, twin).slots
        if functor and self._after.is_kernel:
            return edits + self._functor(functor, slots) + self._deduced_arguments()
        assert twin.signature
        edits += self._parameters(twin.signature, slots)
        if functor:
            return edits + self._lambda_result(twin)
        edits += self._ends(twin.header.words, twin)
        for source, prototype in _prototypes(target, twin):
            other = Target(target.world, target.revision, source, target.pair, target.names, target.effects)
            edits += _Signature(other)._prototype(prototype, slots)
        return edits

    def _deduced_arguments(self) -> list[Edit]:
        target, known = self._target, self._before.template_names
        holder = self._twin.owner.template_names if self._twin.owner else []
        is_new = any(
            target.local_name(name) not in holder for name in set(self._after.template_names) - set(known)
        )
        return [
            edit
            for site in (target.world.sites(target.revision, self._twin) if is_new else ())
            if site.step.after and site.step.twin
            for edit in functor_edits(
                host_target(target, site.host), self._after, site.step.after, site.step.twin, known
            )
        ]

    def _prototype(self, piece: Piece, slots: Sequence[Slot]) -> list[Edit]:
        call = next(call for call in calls(piece.words) if call.name.key == self._twin.name)
        return self._parameters(call, slots) + self._name(call)

    def _declare(self, name: str) -> str:
        """A name for something new, which must not hide one of the twin's."""
        assert self._target.pair
        self._target.names[name] = parameter_spelling(self._target.world, self._target.pair, name)
        return self._target.names[name]

    def _template(self, holder: Routine) -> list[Edit]:
        old, new, theirs = (elements(routine.template) for routine in (self._before, self._after, holder))
        if list(map(texts, old)) == list(map(texts, new)):
            return []
        slots = plan(old, new, theirs, holder.template_names, self._target.local_name)
        entries, edits = self._entries(old, new, theirs, slots)
        edits += self._unnamed_kernels() if len(entries) > len(theirs) else []
        if not theirs:
            start = holder.header.start
            header = f"template <{', '.join(map(str, entries))}>\n{self._source.indent_at(start)}"
            return [*edits, insertion(self._source, start, header)] if entries else []
        if not entries:
            words = holder.header.words
            at = words.index(holder.template[0])
            return [Edit(self._source, words[at - 1].start, words[at + len(holder.template)].start, "")]
        return edits + list_edits(self._source, theirs, entries, 0)

    def _unnamed_kernels(self) -> list[Edit]:
        """Each instance of a template would give its own kernel the same name, which SYCL forbids."""
        labels = [piece.launch.name for piece in self._twin.launches if piece.launch and piece.launch.name]
        if labels:
            self._target.adapted(
                f"Left the kernels of `{self._twin.name}` unnamed, since it has more instances."
            )
        return [replace(replacement(self._source, label, ""), is_cosmetic=True) for label in labels]

    def _entries(
        self, old: Sequence[Atoms], new: Sequence[Atoms], theirs: Sequence[Atoms], slots: Sequence[Slot]
    ) -> tuple[list[int | str], list[Edit]]:
        entries: list[int | str] = []
        edits = []
        for slot in slots:
            if slot.twin is None:
                assert slot.after is not None
                name = parameter_name(new[slot.after])
                if (name and not self._target.local_name(name)) or name not in self._before.locals:
                    self._declare(name)
                entries.append(_COLUMN_PADDING.sub(" ", self._merger.text(new[slot.after])))
                continue
            entries.append(slot.twin)
            if slot.after is not None and slot.before is not None:
                edits += self._parameter(old[slot.before], new[slot.after], theirs[slot.twin])
            elif slot.after is not None:
                self._target.names[parameter_name(new[slot.after])] = parameter_name(theirs[slot.twin])
        self._require_places(old, new, slots)
        return entries, edits

    def _require_places(self, old: Sequence[Atoms], new: Sequence[Atoms], slots: Sequence[Slot]) -> None:
        placed, kept = {slot.after for slot in slots}, [keys(_plain(words)) for words in old]
        for at, words in enumerate(new):
            if at not in placed and keys(_plain(words)) not in kept:
                raise ConflictError(f"the twin has no parameter that stands for `{spelling(words)}`")

    def _parameter(self, old: Atoms, new: Atoms, theirs: Atoms) -> list[Edit]:
        if is_queue(old) or texts(old) == texts(new):
            return []
        declared = [next(iter(variables(words)), None) for words in (old, new, theirs)]
        a, b, twin = declared
        if not (a and b and twin):
            return self._merger.merge(old, new, theirs)
        edits = self._merger.type(a, b, twin)
        if a.name.key != b.name.key == twin.name.key:
            self._target.names[b.name.key] = twin.name.key
        elif a.name.key != b.name.key and a.name.key not in (
            self._target.pair.renames if self._target.pair else ()
        ):
            edits.append(replacement(self._source, [twin.name], self._declare(b.name.key)))
        rests = [words[len(variable.type) + 1 :] for words, variable in ((old, a), (new, b), (theirs, twin))]
        if texts(rests[0]) != texts(rests[1]) and not rests[0] and not rests[2]:
            return [
                *edits,
                insertion(self._source, twin.name.end, rests[1][0].space + self._merger.text(rests[1])),
            ]
        return edits + self._merger.merge(*rests)

    def _parameters(self, signature: Call, slots: Sequence[Slot]) -> list[Edit]:
        theirs = signature.arguments
        entries, edits = self._entries(self._before.parameters, self._after.parameters, theirs, slots)
        return edits + list_edits(self._source, theirs, entries, signature.parentheses[0].end)

    def _ends(self, words: Atoms, twin: Routine) -> list[Edit]:
        """The result type, the name, and whatever follows the parameters."""
        assert twin.signature
        (old_head, old_tail), (new_head, new_tail), (head, tail) = (
            _around(r) for r in (self._before, self._after, twin)
        )
        edits = self._name(twin.signature) + self._merger.merge(old_tail, new_tail, tail)
        if self._before.signature and self._after.signature:
            edits += self._merger.merge(
                self._before.signature.template, self._after.signature.template, twin.signature.template
            )
        if texts(old_head) == texts(new_head):
            return edits
        old, new, theirs = (
            [word for word in part if word.key not in ("static", "inline")]
            for part in (old_head, new_head, head)
        )
        if texts(old) != texts(new):
            return edits + self._merger.type(
                *(Variable(twin.signature.name, part, [], (), part) for part in (old, new, theirs))
            )
        try:
            return edits + self._merger.merge(old_head, new_head, head)
        except ConflictError:
            return edits

    def _name(self, signature: Call) -> list[Edit]:
        name = renamed(self._target, self._after.name, self._twin.name)
        return [replacement(self._source, [signature.name], name)] if name and name != self._twin.name else []

    def _lambda_result(self, twin: Routine) -> list[Edit]:
        (old_head, old), (new_head, new) = _around(self._before), _around(self._after)
        old, new = (head or tail[1:] for head, tail in ((old_head, old), (new_head, new)))
        return self._merger.merge(old, new, _around(twin)[0]) if old and new else []

    def _functor(self, functor: Functor, slots: Sequence[Slot]) -> list[Edit]:
        old, new, target = self._before.parameters, self._after.parameters, self._target
        edits, fields = [], functor.fields
        previous = None
        initialisers = {words[0].key: at for at, words in enumerate(functor.initialisers) if words}
        inits: list[int | str] = list(initialisers.values())
        if functor.constructor and functor.constructor.signature:
            edits += self._parameters(functor.constructor.signature, slots)
        for slot in slots:
            field = fields[slot.twin] if slot.twin is not None else ""
            declared = next(iter(variables(new[slot.after])), None) if slot.after is not None else None
            if slot.twin is not None:
                previous = functor.struct.declaration(field) or previous
                if declared and slot.before is not None and texts(old[slot.before]) != texts(declared.words):
                    edits += self._member_type(
                        variables(old[slot.before])[0], declared, functor.struct.variables.get(field)
                    )
                if declared and slot.before is None:
                    target.names[declared.name.key] = field
            elif declared:
                name = target.names.get(declared.name.key) or declared.name.key
                target.names[declared.name.key] = member = member_name(functor, name)
                edits.append(self._new_member(functor, previous, declared, member))
                after = initialisers.get(previous.declares[-1], -1) if previous else -1
                position = next(
                    (at for at, entry in enumerate(inits) if isinstance(entry, int) and entry > after),
                    len(inits),
                )
                inits.insert(position, f"{member}({name})")
        for field in (name for at, name in enumerate(fields) if at not in {slot.twin for slot in slots}):
            member_piece = functor.struct.declaration(field)
            if member_piece is None or len(member_piece.variables) > 1:
                raise ConflictError("a removed parameter's member cannot be told apart in the functor")
            edits.append(removal(self._source, member_piece.start, member_piece.end))
            inits = [entry for entry in inits if entry != initialisers.get(field)]
        if functor.constructor and not functor.initialisers and inits:
            raise ConflictError("the functor's constructor has no list of initialisers to add to")
        return edits + (
            list_edits(self._source, functor.initialisers, inits, 0) if functor.initialisers else []
        )

    def _member_type(self, old: Variable, new: Variable, member: Variable | None) -> list[Edit]:
        if member is None:
            raise ConflictError(f"the functor has no member that plainly holds `{new.name.text}`")
        if old.name.key != new.name.key:
            self._target.names[new.name.key] = member.name.key
        return self._merger.type(old, new, member)

    def _new_member(self, functor: Functor, previous: Piece | None, variable: Variable, name: str) -> Edit:
        if variable.name.key in self._after.reassigned:
            raise ConflictError(
                f"the kernel assigns to `{variable.name.text}`, which a functor's member does not allow"
            )
        kind = self._merger.text([word for word in variable.type if word.key != "&"])
        declaration = f"{kind}{variable.name.space[:1] and ' '}{name};"
        anchor = previous or next(iter(functor.members), None)
        if anchor is None:
            raise ConflictError("the functor has no members to add to")
        indent = self._source.indent_at(anchor.start)
        if previous is None:
            return insertion(self._source, anchor.start, f"{declaration}\n{indent}", (0, variable.name.start))
        return insertion(
            self._source,
            line_end(self._source, anchor.end) or anchor.end,
            f"\n{indent}{declaration}",
            (0, variable.name.start),
        )

    def captured(self) -> list[Edit]:
        """A lambda has no parameters: it captures what the launch passes."""
        target, twin, after = self._target, self._twin, self._after
        sites = target.world.sites(target.revision, twin)
        given = arguments_by_name(after, sites[0].step.after) if sites else {}
        for name in (*after.template_names, *after.parameter_names):
            if (
                name
                and name not in (*self._before.parameter_names, *self._before.template_names)
                and not (target.pair and name in target.pair.renames.values())
            ):
                if name in after.reassigned:
                    raise ConflictError(
                        f"the kernel assigns to `{name}`, which a lambda's capture does not allow"
                    )
                target.names[name] = self._capture(name, given.get(name))
        for name, variable in after.variables.items():
            old = self._before.variables.get(name)
            if name in after.parameter_names and old and keys(old.base_type) != keys(variable.base_type):
                self._require_type(variable)
        launch = next(p.launch for p in twin.source.launches if p.launch and p.launch.kernel is twin)
        label = [word for word in launch.name if word.key == self._before.name != after.name]
        return [replacement(self._source, label, after.name)] if label else []

    def _capture(self, name: str, argument: Atoms | None) -> str:
        target, host = self._target, self._twin.owner
        for site in target.world.sites(target.revision, self._twin)[:1] if argument is None else ():
            types = (
                deduced(host_target(target, site.host), self._after, site.step.after)
                if site.step.after
                else {}
            )
            if name in types:
                return types[name]
        if argument is None:
            found = [other for other in (host.locals if host else ()) if stem(other) == stem(name)]
            if len(found) != 1:
                raise ConflictError(f"the launch is not at hand to say what `{name}` is in the twin's lambda")
            return found[0]
        site = target.world.sites(target.revision, self._twin)[0]
        assert site.step.after
        return capture_text(
            host_target(target, site.host), site.step.after, argument, self._after.variables.get(name)
        )

    def _require_type(self, parameter: Variable) -> None:
        """The lambda sees the host's variable, whose type must then be the parameter's."""
        name = self._target.local_name(parameter.name.key)
        captured = self._twin.variable(name) if name else None
        hosts = (site.host for site in self._target.world.sites(self._target.revision, self._twin))
        follows = any(
            keys(v.base_type) == keys(parameter.base_type)
            for host in hosts
            for n, v in host.revision.latest.variables.items()
            if stem(n) == stem(name or "") or host.names.get(n) == name
        )
        if captured and is_wide(parameter.base_type) and is_narrow(captured.base_type) and not follows:
            if parameter.has("*"):
                raise ConflictError(
                    f"`{parameter.name.text}` has a new type, and the twin's lambda captures the old one"
                )
            raise ConflictError(
                f"`{parameter.name.text}` now has 64 bits, and the twin's lambda captures a narrower `{name}`"
            )


def rebinding_edits(target: Target) -> list[Edit]:
    """Where the launch passes another variable now, the lambda's old and new code both capture that."""
    twin, pair, edits = target.twin, target.pair, list[Edit]()
    if not (twin and pair and twin.form is Form.LAMBDA and target.routine.is_kernel):
        return []
    for site in target.world.sites(target.revision, twin)[:1]:
        was = arguments_by_name(target.revision.before, site.step.before)
        for name, argument in arguments_by_name(target.routine, site.step.after).items():
            held = pair.names.get(name)
            is_held = name in was and [site.host.key(word) for word in was[name]] == [held]
            if held and is_held and site.step.after and keys(argument) != keys(was[name]):
                host = host_target(target, site.host)
                with suppress(ConflictError):  # The launch's own hunk is then declined.
                    text = capture_text(host, site.step.after, argument, target.routine.variables.get(name))
                    target.names[name] = target.copies[held] = text
                    uses = (atom for atom in twin.atoms if atom.key == held and atom.kind is Kind.NAME)
                    edits += [Edit(twin.source, a.start, a.end, text, is_cosmetic=True) for a in uses]
    return edits


def capture_text(host: Target, launch: Piece, argument: Atoms, parameter: Variable | None) -> str:
    """An argument, as an operand inside the lambda. It must mean there what it means on the host."""
    plain = without_cast(argument)
    is_call = any(
        word.kind in (Kind.NAME, Kind.MEMBER) and key_at(plain, at + 1) == "("
        for at, word in enumerate(plain)
    )
    if is_call or {"[", "->"} & set(keys(plain)) or key_at(plain, 0) in ("*", "&"):
        raise ConflictError(
            f"`{spelling(argument)}` is evaluated on the host, which the twin's lambda cannot do"
        )
    text = Renderer(host, launch, launch.atoms)(argument)
    variable = host.routine.variable(key_at(argument, 0)) if len(argument) == 1 else None
    if (
        parameter
        and variable
        and is_wide(parameter.base_type)
        and is_narrow(variable.base_type)
        and not parameter.has("*")
    ):
        return f"static_cast<{spelling(parameter.base_type)}>({text})"
    return f"({text})" if chain(argument).operators or key_at(argument, 0) in ("(", "-") else text


def _plain(parameter: Atoms) -> Atoms:
    return [word for word in parameter if word.key not in ("const", "__restrict__")]


def _around(routine: Routine) -> tuple[Atoms, Atoms]:
    """What precedes the name, less any template header; and what follows the parameters."""
    words, signature = routine.header.words, routine.signature
    if signature is None or not signature.parentheses:
        return (), ()
    start = words.index(routine.template[-1]) + 1 if routine.template else 0
    return words[start : words.index(signature.name)], words[words.index(signature.parentheses[-1]) + 1 :]


def _prototypes(target: Target, twin: Routine) -> list[tuple[Source, Piece]]:
    return [
        (source, piece)
        for source in target.world.twins
        for scope in source.top.walk()
        for piece in scope.pieces
        if scope.is_scope
        and piece.role is Role.STATEMENT
        and twin.name in piece.declares
        and any(
            call.name.key == twin.name and len(call.arguments) == len(twin.parameters)
            for call in calls(piece.words)
        )
    ]
