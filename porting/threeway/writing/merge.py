"""The three-way merge inside one statement: the edit from `before` to `after`, made in the twin's text."""

from porting.threeway.matching.sequence import gaps
from porting.threeway.reading.atoms import (
    Atom,
    Atoms,
    Call,
    Kind,
    call_at,
    elements,
    key_at,
    keys,
    spelling,
    split,
    texts,
)
from porting.threeway.reading.declarations import Variable, variables
from porting.threeway.reading.expressions import OPPOSITE, PRECEDENCE, chain, is_opposite, without_cast
from porting.threeway.reading.forms import operands_of
from porting.threeway.reading.model import Piece
from porting.threeway.reading.neutral import ATOMICS
from porting.threeway.writing.callees import Callee, callee
from porting.threeway.writing.edits import ConflictError, Edit, list_edits, replacement
from porting.threeway.writing.intrinsics import atomic_base
from porting.threeway.writing.items import align_items, bare_text, filled, flat, is_operand, items_of
from porting.threeway.writing.messages import merged_message
from porting.threeway.writing.render import Renderer
from porting.threeway.writing.runtime import RUNTIME_CALLS
from porting.threeway.writing.sameness import same
from porting.threeway.writing.splicing import Splicer
from porting.threeway.writing.target import Target
from porting.threeway.writing.value_types import (
    is_as_wide_cast,
    is_narrow,
    is_wide,
    type_of,
    without_index_casts,
)


class Merger:
    """`after` is the piece that holds the new words, and `twin` the piece that holds the twin's."""

    def __init__(self, target: Target, after: Piece, twin: Piece) -> None:
        self._target, self._source = target, target.source
        self._render = Renderer(target, after, after.atoms if after.launch else None)
        origin = target.routine.source.indent_at(after.start)
        self._indent = target.indenter(origin, self._source.indent_at(twin.start))

    def text(self, words: Atoms) -> str:
        return self._indent(self._render(words))

    def merge(self, before: Atoms, after: Atoms, twin: Atoms) -> list[Edit]:
        if texts(before) == texts(after):
            return []
        was_mirrored = same(self._target, before, twin)
        if not was_mirrored and same(self._target, after, twin):
            return []
        if not was_mirrored and self._is_inverted(before, after, twin):
            raise _drift(before, twin)
        if was_mirrored and self._is_commuted(before, twin) and _operators(before) != _operators(after):
            return [replacement(self._source, twin, self.text(after))]
        try:
            edits = self._declaration(before, after, twin)
            is_scattered = (len(edits) > 2 and texts(before) == texts(twin)) or (
                was_mirrored and "* *" in " ".join(keys(after)) and not variables(after)
            )
            is_scattered &= "\n" not in self._source.of(twin)
            return [replacement(self._source, twin, self.text(after))] if is_scattered else edits
        except ConflictError:
            if was_mirrored and twin:
                return self._operand(before, after, twin) or [
                    replacement(self._source, twin, self.text(after))
                ]
            if (joined := self._conditions(before, after, twin)) is not None:
                return joined
            if len(bare := without_index_casts(after)) < len(after) and any(
                w.kind is Kind.QUERY for w in twin
            ):
                return self.merge(before, bare, twin)
            raise

    def _operand(self, before: Atoms, after: Atoms, twin: Atoms) -> list[Edit]:
        """One operand gives way to another of its type, wherever the twin has put it."""
        for old in sorted(operands_of(before), key=len):
            start, rest = before.index(old[0]), len(before) - before.index(old[-1]) - 1
            new = after[start : len(after) - rest]
            is_all = texts(after[:start]) == texts(before[:start]) and len(after) > start + rest
            if not is_all or texts(after[len(after) - rest :]) != texts(before[len(before) - rest :]):
                continue
            ours = [run for run in operands_of(before) if texts(run) == texts(old)]
            theirs = [run for run in operands_of(twin) if same(self._target, old, run)]
            kinds = {
                type_of(words, routine)
                for words, routine in zip((old, new), self._target.revision.versions, strict=False)
            }
            if len(ours) == len(theirs) == len(kinds) == 1 and len(old) > 1 and not chain(new).operators:
                return [replacement(self._source, theirs[0], self.text(new))]
        return []

    def _is_commuted(self, before: Atoms, twin: Atoms) -> bool:
        ours, theirs = list(map(self._target.key, before)), list(map(self._target.twin_key, twin))
        return ours != theirs and sorted(ours) == sorted(theirs)

    def _is_inverted(self, before: Atoms, after: Atoms, twin: Atoms) -> bool:
        """The twin tests the opposite, so its operators and the arms of its `?:` are not CUDA's."""
        old, new = ([key for key in keys(words) if key in ("&&", "||", "!")] for words in (before, after))
        is_at_stake = old != new or "?" in keys(before)
        return is_at_stake and is_opposite(before, self._target.key, twin, self._target.twin_key)

    def _declaration(self, before: Atoms, after: Atoms, twin: Atoms) -> list[Edit]:
        """The type and the rest are merged apart, since a twin often has a type of its own."""
        declared = [variables(words) for words in (before, after, twin)]
        if not all(declared) or key_at(twin, 0) in ("#define", "using"):
            return self._sequence(before, after, twin)
        old, new, theirs = (found[0] for found in declared)
        rests = [
            words[len(variable.type) :] for words, variable in ((before, old), (after, new), (twin, theirs))
        ]
        return self.type(old, new, theirs) + (
            self._sequence(*rests) if texts(rests[0]) != texts(rests[1]) else []
        )

    def type(self, old: Variable, new: Variable, twin: Variable) -> list[Edit]:
        if texts(old.type) == texts(new.type) or (keys(new.type) == keys(twin.type) != keys(old.type)):
            return []
        if (
            is_narrow(old.base_type)
            and is_wide(new.base_type)
            and keys(old.base_type) != keys(twin.base_type)
        ):
            if is_wide(twin.base_type) or (
                twin.has("auto") and any(word.kind is Kind.QUERY for word in twin.value)
            ):
                return []
            if is_narrow(twin.base_type) or twin.has("auto"):
                return [replacement(self._source, twin.base_type, self.text(new.base_type))]
        if texts(old.base_type) == texts(new.base_type) and keys(old.type) != keys(twin.type):
            return self._qualifiers(old, new, twin)
        return self._sequence(old.type, new.type, twin.type)

    def _qualifiers(self, old: Variable, new: Variable, twin: Variable) -> list[Edit]:
        """What the twin's own type cannot take, such as `__restrict__` on an accessor, is left out."""
        if any(
            old.has(key) != new.has(key) != twin.has(key)
            for key in ("*", "&", "volatile", "static", "constexpr")
        ):
            return self._sequence(old.type, new.type, twin.type)
        edits = []
        for key, place in (
            ("const", twin.base_type[0] if twin.base_type else twin.name),
            ("__restrict__", twin.name),
        ):
            added = next((word for word in new.type if word.key == key), None)
            if added and not old.has(key) and not twin.has(key) and twin.has("*") == new.has("*"):
                edits.append(Edit(self._source, place.start, place.start, self._render.word(added) + " "))
            elif old.has(key) and not added and twin.has(key):
                words = [*twin.type, twin.name]
                at = keys(words).index(key)
                edits.append(Edit(self._source, words[at].start, words[at + 1].start, ""))
        return edits

    def _sequence(self, before: Atoms, after: Atoms, twin: Atoms) -> list[Edit]:
        old, new, theirs = items_of(before), items_of(after), items_of(twin)
        changes = align_items(old, new, bare_text, bare_text)
        places = filled(
            align_items(old, theirs, self._target.key, self._target.twin_key), len(old), len(theirs)
        )
        edits = []
        for i, j in changes:
            if texts(old[i]) != texts(new[j]):
                edits += self._item(old[i], new[j], theirs[places[i]] if i in places else None)
        for removed, added in gaps(changes, len(old), len(new)):
            if removed or added:
                edits += self._run(old, new, theirs, places, removed, added)
        return edits

    def _run(
        self,
        old: list[Atoms],
        new: list[Atoms],
        theirs: list[Atoms],
        places: dict[int, int],
        removed: range,
        added: range,
    ) -> list[Edit]:
        before, after = flat(old[removed.start : removed.stop]), flat(new[added.start : added.stop])
        is_swap = len(removed) == len(added) == 1 and is_operand(before) and is_operand(after)
        if is_swap and removed.start in places:
            first, last = places[removed.start], places[removed.start] + 1
        elif removed.start - 1 in places and removed.stop in places:
            first, last = places[removed.start - 1] + 1, places[removed.stop]
        else:
            raise _drift(before or after, flat(theirs))
        twin = flat(theirs[first:last])
        was_mirrored = same(self._target, before, twin) or self._is_reordered_call(before, twin)
        if not was_mirrored and same(self._target, after, twin):
            # `k <= n - 1` holds the new `- 1` of `k < n - 1`, and means the old `k < n`.
            kept = [(old[i], theirs[k]) for i, k in places.items() if 0 <= i < len(old) and i not in removed]
            if any(a[0].key in OPPOSITE and b[0].key not in (a[0].key, OPPOSITE[a[0].key]) for a, b in kept):
                raise _drift(flat(old), flat(theirs))
            beside = [at for at in (removed.start - 1, removed.stop) if 0 <= at < len(old) and not after]
            if not all(same(self._target, old[at], theirs[places[at]]) for at in beside):
                raise _drift(
                    flat(old), flat(theirs)
                )  # The twin may hold the removed part in a way of its own.
            return []
        if twin and (wrapping := self._wrapping(before, after, twin)):
            return wrapping
        if not was_mirrored:
            if (
                is_swap
                and len(twin) == 1
                and (message := merged_message(before[0].text, self.text(after), twin[0].text))
            ):
                return [replacement(self._source, twin, message)]
            if (
                twin
                and before
                and keys(without_cast(twin)) != keys(twin)
                and same(self._target, before, without_cast(twin))
            ):
                return [replacement(self._source, without_cast(twin), self.text(after))]
            if (
                twin
                and after
                and (self._reads_as(after, twin) or (not before and is_as_wide_cast(twin, after)))
            ):
                return []
            raise _drift(before or after, twin)
        if twin and after and self._keeps_spelling(before, after, twin):
            return []
        left, right = (
            (theirs[first - 1][-1] if first else None),
            (theirs[last][0] if last < len(theirs) else None),
        )
        following = new[added.stop][0] if added.stop < len(new) else None
        return [Splicer(self._source, self._render, self._indent).splice(twin, after, left, right, following)]

    def _is_reordered_call(self, before: Atoms, twin: Atoms) -> bool:
        """To a function that takes its arguments in another order in the twin."""
        is_call = key_at(before, 1) == "(" and bool(twin) and bool(self._target.world.named(before[0].key))
        return is_call and "".join(self._translation(before).split()) == "".join(
            self._source.of(twin).split()
        )

    def _keeps_spelling(self, before: Atoms, after: Atoms, twin: Atoms) -> bool:
        """CUDA spells the same thing differently now, and the twin always had a spelling of its own."""
        return keys(before) == keys(after) and texts(before) != texts(twin)

    def _wrapping(self, before: Atoms, after: Atoms, twin: Atoms) -> list[Edit] | None:
        """New code around an old operand leaves the twin's text of the operand as it is."""
        old, new = list(map(bare_text, before)), list(map(bare_text, after))
        at = next((at for at in range(len(new) - len(old) + 1) if new[at : at + len(old)] == old), None)
        if (
            not old
            or at is None
            or (len(before) == 1 and same(self._target, before, twin))
            or len(old) == len(new)
        ):
            return None
        if chain(twin).operators and not chain(before).operators:
            return None
        ours, theirs = (
            type_of(before, self._target.routine),
            type_of(twin, self._target.twin or self._source.top),
        )
        if {"min", "max"} & set(keys(after)) and ours and theirs and ours != theirs:
            return None
        marker = Atom(Kind.PUNCTUATION, "\0", "@", after[at].start, after[at].end, after[at].space)
        parts = self.text([*after[:at], marker, *after[at + len(old) :]]).split("\0")
        if len(parts) != 2:
            return None
        start, end = twin[0].outer_start, twin[-1].outer_end
        lead, tail, own = ("".join(text.split()) for text in (*parts, self._source.of(twin)))
        is_wrapped = lead and own.startswith(lead) and not "".join(old).startswith(lead)
        if is_wrapped and (own.endswith(tail) or self._reads_as(after, twin)):
            return []
        return [
            Edit(self._source, start, start, parts[0], (1, 0)),
            Edit(self._source, end, end, parts[1], (-1, 0)),
        ]

    def _item(self, before: Atoms, after: Atoms, twin: Atoms | None) -> list[Edit]:
        """A call or a bracketed group that changed inside."""
        if twin is None:
            raise ConflictError(f"the twin has nothing in place of `{spelling(before)}`")
        if twin[0].key == "{" and before[0].key == after[0].key and before[0].key.startswith("make_"):
            return self.group(before[1:], after[1:], twin)
        if before[0].nest and before[0].key == twin[0].key:
            return self.group(before, after, twin)
        if before[0].nest or twin[0].nest or len(twin) == 1:
            return [] if same(self._target, after, twin) else self._whole(before, after, twin)
        old, new, theirs = (call_at(words, 0) for words in (before, after, twin))
        if not self._is_same_shape(old, new, theirs):
            return [] if self._reads_as(after, twin) else self._whole(before, after, twin)
        return self.call(old, new, theirs)

    def _reads_as(self, after: Atoms, twin: Atoms) -> bool:
        return "".join(self.text(after).split()) == "".join(self._source.of(twin).split())

    def _whole(self, before: Atoms, after: Atoms, twin: Atoms) -> list[Edit]:
        is_translation = "".join(self._translation(before).split()) == "".join(self._source.of(twin).split())
        if not (is_translation or same(self._target, before, twin)):
            raise _drift(before, twin)
        return [replacement(self._source, twin, self.text(after))]

    def _translation(self, before: Atoms) -> str:
        try:
            return self._render(before)
        except ConflictError:
            return ""

    def _is_same_shape(self, old: Call, new: Call, twin: Call) -> bool:
        """Whether the call's arguments can be edited where they are."""
        if old.name.key in ATOMICS or new.name.key in ATOMICS:
            return old.name.key == new.name.key and atomic_base(old) == atomic_base(new)
        if old.name.text == new.name.text:
            return not old.name.key.startswith("__shfl")
        if {old.name.key, new.name.key} & RUNTIME_CALLS or self._target.key(old.name) != twin.name.key:
            return False
        named = self._target.world.named(new.name.key)
        return bool(named and named == self._target.world.named(old.name.key)) or (
            self._render.special_call(new) is None and len(old.arguments) == len(twin.arguments)
        )

    def call(self, old: Call, new: Call, twin: Call) -> list[Edit]:
        edits = []
        if old.name.text != new.name.text and not self._keeps_spelling([old.name], [new.name], [twin.name]):
            is_respelt = old.name.key == new.name.key and not self._target.routine.is_device
            edits.append(
                replacement(
                    self._source, [twin.name], new.name.text if is_respelt else self._render.word(new.name)
                )
            )
        if texts(old.template) != texts(new.template):
            edits += self._template(old, new, twin)
        if texts(old.parentheses) == texts(new.parentheses):
            return edits
        known = callee(self._target.world, new.name.key, len(new.arguments), self._source)
        if known and len(known.parameters) == len(twin.arguments) and twin.parentheses:
            return edits + self._arguments(old, new, twin, known)
        return edits + self.group(old.parentheses, new.parentheses, twin.parentheses)

    def _template(self, old: Call, new: Call, twin: Call) -> list[Edit]:
        if old.template and new.template and twin.template:
            return self.group(old.template, new.template, twin.template)
        if not old.template and not twin.template:
            return [Edit(self._source, twin.name.end, twin.name.end, self.text(new.template))]
        if old.template and twin.template and same(self._target, old.template, twin.template):
            return [replacement(self._source, twin.template, "")]
        if bool(new.template) == bool(twin.template) and same(self._target, new.template, twin.template):
            return []
        raise _drift(old.template or new.template, [twin.name, *twin.template])

    def _arguments(self, old: Call, new: Call, twin: Call, known: Callee) -> list[Edit]:
        before, after, theirs = old.arguments, new.arguments, twin.arguments
        entries: list[int | str] = []
        edits = []
        for slot in known.slots:
            given = after[slot.after] if slot.after is not None and slot.after < len(after) else None
            if slot.twin is None:
                entries += [self.text(given)] if given else []
                continue
            entries.append(slot.twin)
            if given and slot.before is not None and slot.before < len(before):
                edits += self.merge(before[slot.before], given, theirs[slot.twin])
        lacking = set(range(len(after))) - {slot.after for slot in known.slots}
        if any(all(texts(after[at]) != texts(words) for words in before) for at in lacking):
            raise ConflictError(f"the twin's `{twin.name.key}` does not take the argument that changed")
        return edits + list_edits(self._source, theirs, entries, twin.parentheses[0].end)

    def group(self, before: Atoms, after: Atoms, twin: Atoms) -> list[Edit]:
        if not twin or not before or not after:
            raise _drift(before or after, twin)
        old, new, theirs = elements(before), elements(after), elements(twin)
        if ";" in keys(before):
            old, new, theirs = (split(words[1:-1], ";") for words in (before, after, twin))
            if not len(old) == len(new) == len(theirs):
                return self.merge(before[1:-1], after[1:-1], twin[1:-1])
        elif ";" in keys(after) or not len(old) == len(new) == len(theirs):
            return (
                self.merge(before[1:-1], after[1:-1], twin[1:-1])
                if ";" in keys(after)
                else self._list(old, new, theirs, twin[0].end)
            )
        elif len(old) > 1 and not all(same(self._target, a, b) for a, b in zip(old, theirs, strict=True)):
            return self._list(old, new, theirs, twin[0].end)
        return [edit for words in zip(old, new, theirs, strict=True) for edit in self.merge(*words)]

    def _list(
        self, old: list[Atoms], new: list[Atoms], theirs: list[Atoms], empty_at: int, separator: str = ", "
    ) -> list[Edit]:
        target = self._target
        if not all(theirs):
            raise ConflictError("the twin's list has an empty element")
        became = filled(align_items(old, new, bare_text, bare_text, loosely=True), len(old), len(new))
        places = filled(
            align_items(old, theirs, target.key, target.twin_key, loosely=True), len(old), len(theirs)
        )
        entries: list[int | str] = list(range(len(theirs)))
        spare = [k for k in range(len(theirs)) if k not in places.values()]
        edits, place_of = [], {became[i]: places[i] for i in range(len(old)) if i in became and i in places}
        for i, words in enumerate(old):
            if i in places and i in became:
                edits += self.merge(words, new[became[i]], theirs[places[i]])
            elif (
                i in places
                and not same(target, words, theirs[places[i]])
                and any(same(target, w, theirs[places[i]]) for w in new)
            ):
                spare.append(places[i])
            elif i in places:
                entries.remove(places[i])
            elif i in became and texts(words) != texts(new[became[i]]):
                raise _drift(words, flat(theirs))
        position = next((entries.index(k) for _, k in sorted(place_of.items())), len(entries))
        for j, words in enumerate(new):
            there = place_of.get(j, next((k for k in spare if same(target, words, theirs[k])), None))
            if there is not None and there in entries:
                position = entries.index(there) + 1
            elif j not in became.values() and words:
                entries.insert(position, self.text(words))
                position += 1
        return edits + list_edits(self._source, theirs, entries, empty_at, separator)

    def _conditions(self, before: Atoms, after: Atoms, twin: Atoms) -> list[Edit] | None:
        """A condition joins or leaves a chain of `&&` or `||` in which the twin has some of its own."""
        symbol = next(
            (
                found[0]
                for words in (after, before)
                if (found := chain(words).operators) and found[0] in ("&&", "||")
            ),
            None,
        )
        if symbol is None or not all((before, after, twin)):
            return None
        if any(
            PRECEDENCE[other] < PRECEDENCE[symbol]
            for words in (before, after, twin)
            for other in chain(words).operators
        ):
            return None
        old, new, theirs = (split(words, symbol) for words in (before, after, twin))
        if len(old) == len(new) == len(theirs) == 1 or not any(
            same(self._target, a, b) for a in old for b in theirs
        ):
            return None
        return self._list(old, new, theirs, twin[0].start, f" {symbol} ")


def _operators(words: Atoms) -> list[str]:
    return [word.key for word in words if word.key in PRECEDENCE and not word.nest]


def _drift(ours: Atoms, theirs: Atoms) -> ConflictError:
    return ConflictError(
        f"the edit to `{spelling(ours)[:80]}` meets the twin's own `{spelling(theirs)[:80]}`"
    )
