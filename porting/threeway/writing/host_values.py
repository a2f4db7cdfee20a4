"""CUDA works a launch's arguments out on the host. Written inside the twin's lambda, they would not be."""

from collections.abc import Sequence
from dataclasses import replace

from porting.threeway.reading.atoms import Atom, Atoms, Call, Kind, closer, key_at, keys, names, texts
from porting.threeway.reading.expressions import is_binary
from porting.threeway.reading.model import Piece, Routine
from porting.threeway.writing.edits import Edit, insertion
from porting.threeway.writing.render import Renderer
from porting.threeway.writing.target import Target

_SAME_ON_DEVICE = frozenset(["min", "max", "sqrt", "ceil", "floor", "abs", "fabs", "fmin", "fmax"])


def captured(
    target: Target, launch: Piece, body: Routine, old_arguments: Sequence[Atoms]
) -> tuple[Call, list[Edit]]:
    """The call with a capture in place of each new argument that needs the host, and those captures."""
    assert launch.launch and launch.launch.call
    call, edits = launch.launch.call, []
    kernel = next(iter(target.world.named(call.name.key)), None)
    parameters = kernel.latest.parameter_names if kernel else []
    words, header, kept = list(call.parentheses), body.header.atoms, list(map(texts, old_arguments))
    for at, argument in enumerate(call.arguments):
        if texts(argument) in kept or not needs_host(argument, target.routine):
            continue
        name = next(iter(parameters[at : at + 1]), "") or f"argument_{at}"
        is_made = any(
            keys(header[i : i + 2]) in ([name, "="], [name + "_arg", "="]) for i in range(len(header))
        )
        taken = names(header) - {name + "_arg"} if is_made else names(body.atoms) | names(call.parentheses)
        name += "_arg" * ((name in taken) != is_made)
        if not is_made:
            value = Renderer(target, launch, launch.atoms)(argument)
            end = header[closer(header, 0)].start
            edits.append(insertion(body.source, end, f", {name} = {value}", (0, at)))
        start = words.index(argument[0])
        first, last = argument[0], argument[-1]
        words[start : start + len(argument)] = [
            Atom(Kind.FOLDED, name, name, first.start, last.end, first.space)
        ]
    return replace(call, parentheses=words), edits


def needs_host(argument: Atoms, host: Routine) -> bool:
    """Whether it calls a function or reads memory, and does not merely compute a number or an address."""
    for at, word in enumerate(argument):
        is_type = word.key.endswith("_t") or word.key[:1].isupper() or word.key.startswith("make_")
        is_call = (
            word.kind in (Kind.NAME, Kind.MEMBER)
            and key_at(argument, at + 1) in ("(", "<")
            and (argument[at + 1].nest > 0)
        )
        if is_call and not is_type and word.key not in _SAME_ON_DEVICE:
            return True
        is_pointer = (variable := host.variable(word.key)) is not None and not variable.dimensions
        is_read = key_at(argument, at + 1) == "[" and is_pointer and key_at(argument, at - 1) != "&"
        is_followed = (
            word.key == "*" and not is_binary(argument, at) and key_at(argument, at + 1) not in "*)>"
        )
        if word.key == "->" or is_read or is_followed:
            return True
    return False
