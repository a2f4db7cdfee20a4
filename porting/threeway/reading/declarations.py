"""Recognises declarations by their shape, with no knowledge of types."""

from dataclasses import dataclass

from porting.threeway.reading.atoms import Atom, Atoms, Kind, closer, inside, key_at, split, top_level
from porting.threeway.reading.lexer import SPECIFIERS, TYPE_WORDS

_INDIRECTIONS = frozenset(["*", "&", "&&", "...", "::", "const", "volatile", "__restrict__"])
_WITH_ARGUMENTS = frozenset(["decltype", "alignas", "__align__", "__attribute__"])


@dataclass(frozen=True, slots=True)
class Variable:
    """`type` is all that precedes the name; `value` is the initialiser without its `=` or brackets."""

    name: Atom
    type: Atoms
    dimensions: list[Atoms]
    value: Atoms
    words: Atoms
    is_constructed: bool = False

    def has(self, key: str) -> bool:
        return any(word.key == key for word in self.type)

    @property
    def base_type(self) -> Atoms:
        return [
            word
            for word in self.type
            if word.key not in SPECIFIERS - {"typename"} and word.key not in ("*", "&")
        ]


def variables(words: Atoms) -> list[Variable]:
    """What a statement or a parameter declares."""
    words = words[:-1] if key_at(words, len(words) - 1) == ";" else words
    if key_at(words, 0) in ("#define", "using") and len(words) > 1 and words[1].kind is Kind.NAME:
        is_alias = words[0].key == "using"
        if is_alias and key_at(words, 2) != "=":
            return []
        return [Variable(words[1], words[:1], [], words[2 + is_alias :], words)]
    at = _name_index(words)
    if at is None:
        return []
    declarators = split(words[at:])
    found = [_variable(words[:at], declarators[0], words[: at + len(declarators[0])])]
    shared = [word for word in words[:at] if word.key not in ("*", "&", "__restrict__")]
    for declarator in declarators[1:]:
        name = next((index for index, word in enumerate(declarator) if word.kind is Kind.NAME), None)
        if name is not None:
            found.append(_variable([*shared, *declarator[:name]], declarator[name:], declarator))
    return found


def _name_index(words: Atoms) -> int | None:
    last, seen = None, 0
    for at in top_level(words):
        word = words[at]
        if (word.key == "<" and word.nest) or (word.key == "(" and key_at(words, at - 1) in _WITH_ARGUMENTS):
            continue
        if word.key in ("=", ",", "[", "(", "{", ":"):
            break
        if (
            word.kind in (Kind.NAME, Kind.MEMBER)
            or word.key in TYPE_WORDS
            or word.key in _WITH_ARGUMENTS
            or word.key in ("typename", "class", "struct", "enum", "union")
        ):
            seen += 1
        elif word.key not in SPECIFIERS and word.key not in _INDIRECTIONS:
            return None
        last = at
    if last is None or seen < 2 or words[last].kind is not Kind.NAME or words[0].key in ("*", "&"):
        return None
    return last


def _variable(type_words: Atoms, declarator: Atoms, words: Atoms) -> Variable:
    at, dimensions = 1, []
    while key_at(declarator, at) == "[":
        dimensions.append(inside(declarator, at))
        at = closer(declarator, at) + 1
    is_constructed = key_at(declarator, at) in ("(", "{")
    value = inside(declarator, at) if is_constructed else declarator[at + 1 :]
    return Variable(declarator[0], type_words, dimensions, value, words, is_constructed)


def pointed_name(words: Atoms) -> str:
    """`f` for `float (*f)(int)` or `float (*f)[4]`, and otherwise nothing."""
    at = next((at for at in top_level(words) if words[at].key in ("(", "=")), 0)
    is_typed = at > 0 and (words[0].key in TYPE_WORDS or words[0].key in SPECIFIERS)
    is_pointer = key_at(words, at) + key_at(words, at + 1) + key_at(words, at + 3) == "(*)"
    return words[at + 2].key if is_typed and is_pointer and key_at(words, at + 4) in ("(", "[") else ""


def declared_names(words: Atoms) -> list[str]:
    """Also those of a loop's header, a lambda's parameters, a structured binding and an enumeration."""
    if key_at(words, 0) == "template":
        return declared_names(words[closer(words, 1) + 1 :])
    if key_at(words, 0) in ("for", "if", "while", "catch") and key_at(words, 1) == "(":
        first = split(inside(words, 1), ";")[:1]
        is_declaration = words[0].key in ("for", "catch") or any(w.key == "=" for part in first for w in part)
        return [variable.name.key for part in first for variable in variables(part) if is_declaration]
    if pointer := pointed_name(words):
        return [pointer]
    found = [variable.name.key for variable in variables(words)]
    for at, word in enumerate(words):
        if word.key == "(" and key_at(words, at - 1) == "]":
            found += [variable.name.key for part in split(inside(words, at)) for variable in variables(part)]
        elif (word.key == "{" and any(w.key == "enum" for w in words[:2])) or (
            word.key == "[" and "auto" in (key_at(words, at - 1), key_at(words, at - 2)) and not found
        ):
            found += [part[0].key for part in split(inside(words, at)) if part]
    return found
