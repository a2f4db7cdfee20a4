"""CUDA code in a twin's words: what was learnt from the twin first, and then the general translation."""

import re

from analysis.paths import is_cuda
from porting.threeway.matching.parameters import is_item, is_queue
from porting.threeway.matching.spelling import backend_spellings
from porting.threeway.reading.atoms import Atom, Atoms, Call, Kind, call_at, closer, key_at, keys, spelling
from porting.threeway.reading.expressions import is_binary
from porting.threeway.reading.model import Form, Piece, Routine, parameter_name
from porting.threeway.reading.work_items import AXES, SYCL_QUERIES
from porting.threeway.writing.callees import Callee, callee
from porting.threeway.writing.constants import field_name, has_two_sizes, is_warp_size, resolve
from porting.threeway.writing.device_properties import attribute_statement, property_at
from porting.threeway.writing.edits import ConflictError
from porting.threeway.writing.intrinsics import BuiltinCall, barrier, builtin, include_maths
from porting.threeway.writing.runtime import RUNTIME_CALLS, runtime_call
from porting.threeway.writing.sub_groups import pinned_size, sub_group_size, warp_literal
from porting.threeway.writing.target import Target
from porting.threeway.writing.value_types import is_loose_triple, owner_type
from porting.threeway.writing.variable_text import variable_text
from porting.translate.spelling import is_cuda_name, obstacle, spell_name

_MAY_BE_CUDA = re.compile(r"^(?:__|cu|CU|nv|atomic|tex|surf|make_|nccl)|::|[a-z][1-4]$|^(?:half|clock64)$")
_DEVICE_STORAGE = ("__shared__", "__constant__", "__managed__")


class Renderer:
    """Renders the words of one piece."""

    def __init__(self, target: Target, piece: Piece, words: Atoms | None = None) -> None:
        self.target, self.piece = target, piece
        self._line = piece.words if words is None else words

    def statement(self) -> str:
        if self.piece.head in RUNTIME_CALLS:
            return runtime_call(self.target, self.piece, self)
        if self.piece.head == "cudaDeviceGetAttribute":
            variable, value = attribute_statement(self.target, self.piece)
            return f"{self(variable)} = {value};"
        if self.piece.head == "#include":
            return self._include()
        return self(self._line)

    def __call__(self, words: Atoms) -> str:
        parts, at, is_spaced = [], 0, False
        while at < len(words):
            word, length = words[at], 1
            call = (
                call_at(words, at) if word.kind is Kind.NAME and key_at(words, at + 1) in ("(", "<") else None
            )
            if call and (text := self.special_call(call)) is not None:
                length = call.length
            elif word.kind is Kind.NAME and (found := property_at(self.target, words, at)):
                text, length = found
            else:
                text = self.word(word)
            was_spaced, is_spaced = is_spaced, self._wants_spaces(words, at)
            parts += ["" if at == 0 else word.space or " " * (was_spaced or is_spaced), text]
            at += length
        return "".join(parts)

    def is_binary(self, *words: Atom) -> bool:
        return any(
            word in self._line and self._wants_spaces(self._line, self._line.index(word)) for word in words
        )

    def _wants_spaces(self, words: Atoms, at: int) -> bool:
        word = words[at]
        if word.key not in ("*", "/", "%", "+", "-") or word.space:
            return False
        if at == 0 and word in self._line:
            words, at = self._line, self._line.index(word)
        if not is_binary(words, at):
            return False
        is_pointer = key_at(words, at + 1) in (")", ">", "__restrict__", "*") or any(
            word in v.type for v in self.piece.variables
        )
        return (
            not is_pointer
            and self.piece is not self.target.routine.header
            and self.target.idioms.spaces_operators
        )

    def special_call(self, call: Call) -> str | None:
        """The call's text, if it takes more than translating it word by word."""
        name, target = call.name.key, self.target
        if key_at(call.parentheses, 0) != "(" or closer(call.parentheses, 0) == len(call.parentheses):
            return None
        if self._is_local(name) or name in self.piece.declares:
            return None
        if (
            not target.world.named(name)
            and (text := builtin(BuiltinCall(target, self.piece, call, self))) is not None
        ):
            return text
        known = callee(target.world, name, len(call.arguments), target.source)
        if known is None or [slot.after for slot in known.slots] == list(range(len(known.slots))):
            return None
        return f"{self.word(call.name)}{self(call.template)}({', '.join(self.arguments(call, known))})"

    def arguments(self, call: Call, known: Callee) -> list[str]:
        given, texts = call.arguments, []
        for slot in known.slots:
            if slot.after is None:
                texts.append(self._extra_argument(call, known.parameters[slot.twin or 0]))
            elif slot.after < len(given):
                words = given[slot.after]
                texts.append(
                    (words[0].space if "\n" in words[0].space and texts else "") + self(words)
                    if words
                    else ""
                )
        return texts

    def _extra_argument(self, call: Call, parameter: Atoms) -> str:
        if self.target.routine.is_scope and self.piece.head in ("template", "extern"):
            return spelling(parameter[:-1])  # An explicit instantiation lists types.
        if is_item(parameter):
            return self.target.item
        if is_queue(parameter):
            return self.target.queue(as_pointer=bool({"*", "queue_ptr"} & set(keys(parameter))))
        name, twin = parameter_name(parameter), self.target.twin
        if twin and name in twin.locals and call.name.key in self.target.revision.versions[0].names:
            return name
        raise ConflictError(
            f"the twin of `{call.name.key}` also takes `{spelling(parameter)}`, and nothing says what to pass"
        )

    def word(self, word: Atom) -> str:
        if word.kind is Kind.NAME:
            return self._name(word)
        if word.kind is Kind.QUERY:
            return self._query(word)
        if word.kind is Kind.MEMBER:
            return self._member(word)
        if word.kind is Kind.LITERAL:
            return self._literal(word)
        if word.kind is Kind.LAMBDA:
            if text := self.target.functors.get(word.start):
                return text
            raise ConflictError("a new device lambda needs a functor of its own")
        if word.key in (*_DEVICE_STORAGE, "asm", "<<<"):
            raise ConflictError(f"`{word.text}` cannot be carried over here")
        if word.key == "__restrict__":
            # Of the two spellings, this is the one that every host compiler takes.
            return next((example.text for example in self.target.idioms.examples(word.key)), "__restrict")
        return word.key if word.key == "inline" else word.text

    def _literal(self, word: Atom) -> str:
        target = self.target
        if text := target.numbers.get(word) or target.names.get(word.key):
            return text
        if word.text.endswith('"'):
            is_said = re.search(r'"[^"\n]*cuda', target.source.text, re.IGNORECASE)
            return word.text if is_said else target.world.new_name(word.text)
        return warp_literal(target, self.piece, self._line, word) or word.text

    def _member(self, word: Atom) -> str:
        learnt = self.target.local_name(word.key) or word.key
        learnt = field_name(self.target.world, word.key) if learnt == word.key else learnt
        if word.key in (".x", ".y", ".z", ".w") and word in self._line:
            at = self._line.index(word)
            owner = owner_type(self._line, at, self.target.routine)
            if owner == "dim3":
                raise ConflictError("it reads a dim3, which the twin does not have")
            twin_text = self.target.source.text
            is_called = f"{self.target.key(self._line[at - 2])}.{word.text}()" in twin_text
            is_plain_struct = (
                re.search(rf"\.{word.text}\b(?!\()", twin_text)
                and not re.search(r"\.[xyzw]\(\)", twin_text)
                and "sycl::" not in twin_text
            )
            if is_called or (owner == "vector" and not is_plain_struct):
                return word.text + "()"
        return word.text if learnt == word.key else learnt[1:]

    def _query(self, word: Atom) -> str:
        target = self.target
        key = target.key(word)
        name, axis = key.split(".")
        dimension = target.idioms.rank - 1 - AXES.index(axis)
        if dimension < 0:
            raise ConflictError(
                f"it uses {word.text}, and the twin's range has {target.idioms.rank} dimension(s)"
            )
        if name.startswith("global") and not self._says_global(name):
            return self(word.parts)
        if alias := self._alias(word, key):
            return alias
        text = f"{target.item}.{SYCL_QUERIES[name]}({dimension})"
        example = target.idioms.nearby(key)
        return example.text if example and "linear" in example.text else text

    def _alias(self, word: Atom, key: str) -> str | None:
        """The twin's own variable for this query, if it is in force here and its sign cannot matter."""
        pair, line = self.target.pair, self._line
        step = pair.step_of.get(self.piece) if pair else None
        if not (pair and step and word in line) or "-" in keys(line[max(line.index(word) - 1, 0) :][:3]):
            return None
        reached = max((s.twin.index for s in pair.steps[: step.index] if s.twin), default=-1)
        claims = pair.claims()
        for name in (name for name, query in pair.aliases.items() if query == key):
            piece = pair.twin.declaration(name)
            if piece and piece not in claims and piece.parent is None and piece.index <= reached:
                return (
                    name if name not in self.target.routine.locals and key.startswith("threadIdx") else None
                )
        return None

    def _says_global(self, name: str) -> bool:
        """Whether the twin asks for the global index, and does not compute it."""
        idioms = self.target.idioms
        examples = [
            word
            for axis in AXES
            for key in (f"{name}.{axis}", f"globalIdx.{axis}")
            for word in idioms.examples(key)
        ]
        return not examples or "get_global" in examples[0].text

    def _is_local(self, name: str) -> bool:
        return self._declarer(name) is not None

    def _declarer(self, name: str) -> Routine | None:
        """The function whose variable this is: the one being ported, or the host of a lambda."""
        versions = self.target.revision.versions[::-1]
        hosts = [routine.owner for routine in versions if routine.form is Form.LAMBDA and routine.owner]
        return next(
            (routine for routine in (*versions, *hosts) if name in routine.locals and not routine.is_scope),
            None,
        )

    def _name(self, word: Atom) -> str:
        target, name = self.target, word.key
        if name in ("__syncthreads", "__syncwarp"):
            return barrier(target, name)
        if name in target.names and name not in target.scalars and "::" not in word.text:
            return target.names[name]
        if "::" not in word.text and (declarer := self._declarer(name)):
            return variable_text(target, declarer, self._line, word, lambda piece: Renderer(target, piece))
        if (
            is_warp_size(name)
            and not target.world.twin_name(name)
            and (name not in target.world.after.top.locals or pinned_size(target))
        ):
            size = sub_group_size(target)
            target.adapted(f"`{name}` became the twin's sub-group size, {size.text}.")
            return size.text
        if target.routine.is_device and has_two_sizes(target.world, name):
            raise ConflictError(f"`{name}` sizes a square block, and the twin's work-group is not square")
        learnt = target.local_name(name)
        known = learnt if learnt and learnt != name else resolve(target.world, name, target.twin)
        known = renamed(target, name, known)
        if known and known != name:
            return known
        if any(name in world.after.top.locals for world in (target.world, *target.world.peers)):
            return word.text if known else self._defined_upstream(name)
        if not known and any(r.name == name and r.form is Form.LAMBDA for r in target.world.after.routines):
            raise ConflictError(
                f"`{name}` is defined inside a jiterator string, and the twin does not have it"
            )
        return self._external(word, bool(known))

    def _defined_upstream(self, name: str) -> str:
        world = self.target.world
        if any(name in other.before.top.locals for other in (world, *world.peers)) and not any(
            r.before and r.after and r.before.name != name for r in world.named(name)
        ):
            spelt = next(
                (
                    other
                    for other in (name, *backend_spellings(name))
                    if _mentions(world.headers.sycl(), other)
                ),
                None,
            )
            if spelt:
                return spelt
            self.target.effects.borrowed.append(name)
        return world.new_name(name)

    def _external(self, word: Atom, is_in_twin: bool) -> str:
        target, name = self.target, word.key
        examples = [example for example in target.idioms.examples(name) if example.kind is Kind.NAME]
        was_used = (
            any(word.text == atom.text for atom in target.revision.versions[0].source.top.atoms)
            if examples
            else False
        )
        if any(example.text == word.text for example in examples) or (is_in_twin and not examples):
            return word.text
        if examples and (
            (was_used and word.text.endswith(name) and not re.match(r"sycl|dpct", examples[0].text))
            or _is_cuda(word)
        ):
            return examples[0].text
        if name in ("INFINITY", "NAN"):
            include_maths(target)
        if name == "cudaStream_t":
            return self._queue_type()
        if is_loose_triple(target.routine.source, name):
            return f"sycl::{name}"
        if _is_cuda(word):
            return _translated_name(word)
        if word.text in ("min", "max") and self.piece.head != "#pragma":
            return "std::" + name
        return self._from_headers(word)

    def _from_headers(self, word: Atom) -> str:
        headers, name = self.target.world.headers, word.key
        spellings = backend_spellings(name)
        if spellings or "cuda::" in word.text:
            spelt = next((other for other in spellings if _mentions(headers.sycl(), other)), None)
            if spelt is None:
                raise ConflictError(f"nothing on the SYCL side is known to stand for `{word.text}`")
            return spelt
        defining = re.compile(
            rf"(?:#\s*define|struct|class|using|constexpr [\w ]*"
            rf"|(?:__device__|DEVICE|inline|static)[^;{{}}()=]*)\s+{re.escape(name)}\b"
        )
        home = next(
            (
                path
                for path, text in headers.cuda().items()
                if name in text and is_cuda(path) and defining.search(text)
            ),
            None,
        )
        if home and not _mentions(headers.sycl(), name) and "::" not in word.text:
            raise ConflictError(f"`{name}` comes from {home}, and the SYCL side does not have it")
        unseen = self.target.world.unseen_cuda_includes
        is_new = name not in self.target.world.before.top.names and "::" not in word.text
        if unseen and is_new and "_" in name.removesuffix("_t") and not _mentions(headers.sycl(), name):
            raise ConflictError(f"`{name}` may come from {unseen[0]}, which the SYCL side does not have")
        return word.text

    def _queue_type(self) -> str:
        for routine in self.target.source.routines:
            for words in filter(is_queue, routine.parameters):
                return spelling(words[:-1])
        raise ConflictError("the twin passes no queue that could stand for a stream")

    def _include(self) -> str:
        path = self._line[1].text if len(self._line) > 1 else ""
        if not re.search(r'\.cuh?[">]|cuda', path):
            return self.target.routine.source.of(self._line)
        header = self.target.world.headers.sycl_for(path[1:-1])
        if header is None:
            raise ConflictError(f"nothing on the SYCL side is known to stand for {path}")
        return f'#include "{header}"'


def renamed(target: Target, name: str, known: str | None) -> str | None:
    """A function that upstream renames is renamed in the twin, if the twin's name followed the old one."""
    world = target.world
    for revision in world.named(name):
        old = revision.versions[0].name
        if old != name == revision.latest.name and known in (old, world.new_name(old)):
            return world.new_name(name)
    return known


def _mentions(headers: dict[str, str], name: str) -> bool:
    pattern = re.compile(rf"\b{re.escape(name)}\b")
    return any(name in text and pattern.search(text) for text in headers.values())


def _is_cuda(word: Atom) -> bool:
    return (
        bool(_MAY_BE_CUDA.search(word.text)) and not word.text.startswith("std::") and is_cuda_name(word.text)
    )


def _translated_name(word: Atom) -> str:
    text = spell_name(word.text)
    if text and "c2s::" not in text:
        return text
    known = obstacle(word.text)
    if known:
        raise ConflictError(
            f"`{word.text}` is NVIDIA-only ({known.what}); the nearest in SYCL is {known.route}"
        )
    raise ConflictError(f"`{word.text}` has no direct SYCL counterpart")
