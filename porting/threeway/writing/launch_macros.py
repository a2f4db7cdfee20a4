"""A macro that launches a kernel, whose arguments upstream changes."""

from porting.threeway.reading.atoms import Atoms, Call, call_at, calls, closer, key_at, keys, opener, texts
from porting.threeway.reading.model import Piece
from porting.threeway.writing.edits import Edit
from porting.threeway.writing.merge import Merger
from porting.threeway.writing.target import Target


def macro_edits(target: Target, before: Piece, after: Piece, twin: Piece) -> list[Edit] | None:
    """None unless nothing else in the macro changes, and the twin's macro has one call for each launch."""
    (old, old_rest), (new, new_rest) = _launches(before.words), _launches(after.words)
    kernels = {target.world.twin_name(call.name.key) for call in old}
    theirs = [call for call in calls(twin.words) if call.name.key in kernels]
    if not old or old_rest != new_rest or not len(old) == len(new) == len(theirs):
        return None
    merger = Merger(target, after, twin)
    return [edit for versions in zip(old, new, theirs, strict=True) for edit in merger.call(*versions)]


def _launches(words: Atoms) -> tuple[list[Call], list[str]]:
    """Each as a plain call, and the text of everything but their arguments."""
    found, taken = [], set()
    for at in (at for at, word in enumerate(words) if word.key == "<<<" and ">>>" in keys(words[at:])):
        start = opener(words, at - 1) - 1 if words[at - 1].nest else at - 1
        bracket = keys(words).index(">>>", at) + 1
        if start >= 0 and key_at(words, bracket) == "(":
            kernel = call_at(words, start)
            found.append(Call(kernel.name, kernel.template, words[bracket : closer(words, bracket) + 1]))
            taken |= {*kernel.template, *found[-1].parentheses}
    return found, texts([word for word in words if word not in taken])
