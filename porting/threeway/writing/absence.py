"""Decides what an edit means when the twin has no counterpart of the code that it changes."""

from porting.threeway.matching.counterpart import Counterpart
from porting.threeway.matching.steps import Step
from porting.threeway.reading.atoms import keys, spelling
from porting.threeway.reading.model import Piece, Role
from porting.threeway.writing.edits import ConflictError, CudaOnlyError
from porting.threeway.writing.surroundings import Surroundings, is_substantive
from porting.threeway.writing.target import Target

_SMALLEST_PATH = 3


def quoted(piece: Piece) -> str:
    text = spelling(piece.atoms)
    return f"`{text[:70]}{'...' * (len(text) > 70)}`"


def replaces_own(piece: Piece, twin: Piece) -> ConflictError:
    return ConflictError(f"upstream replaces {quoted(piece)}, where the twin has its own {quoted(twin)}")


def lacking_path(pair: Counterpart, around: Surroundings, step: Step) -> Piece | None:
    """The branch around this step, if the twin has none of it, and no code of its own in its place."""
    for block in reversed([step.latest, *step.latest.ancestors]):
        header = pair.step_of[block]
        if (
            block.role is not Role.OPEN
            or (not block.atoms and header.zone)
            or header.before is None
            or header.before.partner is None
            or block.head in ("for", "while", "do", "namespace", "extern")
        ):
            continue
        last = pair.step_of[header.before.partner]
        inner = [
            other
            for other in pair.steps[header.index : last.index]
            if other.before and is_substantive(other.before)
        ]
        is_matched = (
            sum(bool(other.twin) and len(other.latest.names) > 1 for other in inner) > len(inner) // 8
        )
        if (
            len(inner) > _SMALLEST_PATH
            and not header.twin
            and not is_matched
            and len(around.own_code(header, last)) < len(inner) // 4 + 1
        ):
            return block
    return None


def explain_change(target: Target, around: Surroundings, step: Step) -> Exception:
    """For a changed piece with no counterpart."""
    pair, piece = target.pair, step.versions[0]
    assert pair
    if pair.twin.is_scope:
        return _explain_declaration(target, piece)
    if piece.role is Role.DIRECTIVE and piece.head == "#pragma":
        return CudaOnlyError("the twin does not have this pragma")
    users = [other for other in pair.steps if other is not step and set(piece.declares) & other.latest.names]
    if piece.variables and users and all(lacking_path(pair, around, user) for user in users):
        return CudaOnlyError(f"`{piece.declares[0]}` serves only a code path that the twin does not have")
    if own := around.own_code(step, step):
        return ConflictError(
            f"the twin does this in another way: where CUDA had {quoted(piece)}, it has {quoted(own[0])}"
        )
    return ConflictError(f"the twin has no counterpart of {quoted(piece)}")


def _explain_declaration(target: Target, piece: Piece) -> Exception:
    world = target.world
    if (
        piece.declares
        and not any(world.counterparts_using(piece.declares[0]))
        and not world.twin_name(piece.declares[0])
        and any(piece.declares[0] in routine.names for routine in world.after.routines)
    ):
        return CudaOnlyError(f"`{piece.declares[0]}` serves only code that the twin does not have")
    return ConflictError(f"the twin has no counterpart of {quoted(piece)}")


def require_gone(target: Target, around: Surroundings, step: Step) -> None:
    """For a removed piece with no counterpart: the twin must not be doing the same in a way of its own."""
    piece = step.latest
    if target.routine.is_scope or not is_substantive(piece):
        return
    ours = {target.key(word) for word in piece.words if word.key in piece.names}
    for own in around.own_code(step, step):
        is_related = 2 * len(ours & own.names) > len(ours) or (
            target.routine.is_device and not own.variables and ours & own.names
        )
        is_fill = piece.head == "cudaMemset" and ".fill" in keys(own.words)
        if is_related or is_fill or (piece.launch and own.launch):
            raise ConflictError(
                f"the twin does this in another way: where CUDA had {quoted(piece)}, it has {quoted(own)}"
            )
