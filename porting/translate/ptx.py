"""Rewrites inline PTX as the CUDA C that means the same, before the rest of the translation reads it."""

import re
from typing import NamedTuple

from porting.translate.calls import cast, substitute
from porting.translate.mappings import Mappings
from porting.translate.program import Program
from porting.translate.reading.code import Code

_KEYWORDS = ("asm", "__asm__", "__asm")
_TYPES = {
    **{f"{kind}{bits}": f"{'u' * (kind != 's')}int{bits}_t" for kind in "bus" for bits in (8, 16, 64)},
    **{"b32": "unsigned", "u32": "unsigned", "s32": "int", "f32": "float", "f64": "double", "tf32": "float"},
    **{"f16": "half", "f16x2": "half2", "bf16": "nv_bfloat16", "bf16x2": "nv_bfloat162", "pred": "bool"},
    "b64": "unsigned long long",
    "u64": "unsigned long long",
}
_FLOATS = {"float": "f", "double": "d", "half": "", "half2": "", "nv_bfloat16": "", "nv_bfloat162": ""}
_NATIVE = frozenset([("unsigned", "r"), ("int", "r"), ("float", "f"), ("double", "d")])
_HINTS = re.compile(
    r"\.(?:global|nc|ca|cg|cs|lu|wb|wt|weak|v[24]|L[12](?:::\w+)?)\b|(?<=approx)\.ftz"
    r"|(?<=^atom)\.relaxed|(?<=^red)\.relaxed|\.gpu(?=\.)"
)
_SHARED = re.compile(r"(?<!^cvta\.to)(?<!^cvta)\.shared(?:::cta)?(?![\w:])")
_INSTRUCTION = re.compile(r"(?:@(!?)(%?\w+)\s+)?([\w.:]+)\s*(.*)", re.DOTALL)
_OPERAND = re.compile(r"\{[^{}]*\}|\[[^\]]*\]|[^,\s][^,]*")
_NUMBER = re.compile(r"-?(?:0[xX][\da-fA-F]+|\d+(?:\.\d*)?)U?")
_WIDER = {"unsigned": "uint64_t", "int": "int64_t", "uint16_t": "unsigned", "int16_t": "int"}


class UnsupportedError(Exception):
    """Its text is the instruction or operand that has no translation."""


class _Register(NamedTuple):
    text: str
    kind: str
    """Its constraint: `f` or `d` for floating point, and any other letter for an integer."""


def _source_type(instruction: str, operand: str, usual: str) -> str:
    """A mask, a count of bits and a wide addend do not have the instruction's type."""
    if operand == "b" and instruction.startswith(("vote", "shl", "shr")):
        return "unsigned"
    return _WIDER.get(usual, usual) if operand == "c" and ".wide" in instruction else usual


def rewrite_ptx(code: Code, mappings: Mappings) -> Code:
    edits = []
    for index in code.uses(*_KEYWORDS):
        try:
            edits.append(_Block(code, mappings, index).edit())
        except UnsupportedError:
            continue
    return code.rewritten(edits) if edits else code


def refuse_ptx(program: Program, on_device: set[str]) -> None:
    """What is left in device code had no translation. The host's assembly is none of our business."""
    code = program.code
    for index in code.uses(*_KEYWORDS):
        if getattr(program.outline.owner[index], "name", "") in on_device:
            try:
                _Block(code, program.mappings, index).edit()
            except UnsupportedError as error:
                obstacle = program.mappings.obstacle(str(error)) if "." in str(error) else None
                reason = (
                    f"{obstacle.what} is not translated" if obstacle else "this inline PTX has no mapping"
                )
                route = (
                    obstacle.route
                    if obstacle
                    else "the same in C++, or an entry under translate.mappings.ptx"
                )
                program.refuse(index, f"asm {error}".strip(), reason, route)


class _Block:
    def __init__(self, code: Code, mappings: Mappings, keyword: int) -> None:
        self.code, self.table, self.keyword = code, mappings.ptx, keyword
        self.opener = keyword + 1 + (code.tokens[keyword + 1] in ("volatile", "__volatile__"))
        self.registers: dict[str, _Register] = {}
        self.lines: list[str] = []
        self.is_shared = False
        """Whether the addresses of the current instruction are in shared memory."""

    def edit(self) -> tuple[int, int, str]:
        code, tokens, end = self.code, self.code.tokens, self.code.skip(self.opener)
        stop = next((i for i in range(self.opener + 1, end) if not tokens[i].startswith('"')), self.opener)
        if tokens[self.opener] != "(" or tokens[stop] not in (":", "::", ")"):
            raise UnsupportedError
        text = (
            "".join(token[1:-1] for token in tokens[self.opener + 1 : stop])
            .replace("\\n", "\n")
            .replace("\\t", " ")
        )
        text = re.sub(r"//.*|\\\n", "", text).replace("%%", "%")
        statements = [each for part in text.split(";") if (each := re.sub(r"^[\s{}]+", "", part).strip())]
        self._read_operands(stop, end - 1, copy_inputs=len(statements) > 1)
        for statement in statements:
            self._statement(statement)
        if len(self.lines) == 1 and not self.lines[0].startswith("if"):
            return self.keyword, end, self.lines[0].removesuffix(";")
        separator = " " if code.place[self.keyword] else f"\n{code.indentation(self.keyword)}"
        inner = "".join(f"{separator}  {line}" for line in self.lines)
        return self.keyword, end, f"do {{{inner}{separator}}} while (false)" if self.lines else "void()"

    def _read_operands(self, start: int, end: int, copy_inputs: bool) -> None:
        code = self.code
        for index in code.top_level(start, end):
            constraint = code.tokens[index].strip('"')
            if code.tokens[index].startswith('"') and code.tokens[index + 1] == "(":
                text, number = code.render(index + 2, code.skip(index + 1) - 1), len(self.registers)
                # A later instruction must not see an earlier one's result in an input of the same name.
                if copy_inputs and constraint.isalpha() and constraint != "n":
                    self.lines.append(f"const auto {code.unused(f'in{number}')} = {text};")
                    text = code.unused(f"in{number}")
                self.registers[f"%{number}"] = _Register(text, constraint[-1:])

    def _statement(self, statement: str) -> None:
        if declared := re.fullmatch(r"\.reg\s*\.(\w+)\s+([%\w\s,]+)", statement):
            type_name = self._type(declared[1])
            for name in re.findall(r"%?\w+", declared[2]):
                local = self.code.unused(f"reg_{name.lstrip('%')}")
                self.registers[name] = _Register(local, _FLOATS.get(type_name, "r"))
                self.lines.append(f"{type_name} {local}{{}};")
            return
        found = _INSTRUCTION.fullmatch(statement)
        if not found:
            raise UnsupportedError(statement[:40])
        guard = f"if ({found[1]}{self._value(found[2], 'bool')}) " if found[2] else ""
        operands = [each.strip() for each in _OPERAND.findall(found[4])]
        self.lines += [guard + line for line in self._instruction(found[3], operands) if line != ";"]

    def _instruction(self, opcode: str, operands: list[str]) -> list[str]:
        name = _HINTS.sub("", _SHARED.sub("", opcode))
        self.is_shared = bool(_SHARED.search(opcode))
        if "$carry" in self.table.get(name, ""):
            self._declare_carry(opcode)
        if "|" in "".join(operands[:1]) and name.startswith("shfl"):
            value, _, in_range = (each.strip() for each in operands[0].partition("|"))
            flag = self._instruction(name.replace("shfl.sync", "shfl.in_range"), [in_range, *operands[1:]])
            return flag + self._instruction(opcode, [value, *operands[1:]])
        if name not in self.table or (name.startswith("bar") and "warp" not in name and operands != ["0"]):
            raise UnsupportedError(opcode)
        template = self.table[name]
        if name == "cp.async" and operands[3:]:
            template = self.table["cp.async.padded"]
        types = [_TYPES[part] for part in name.split(".") if part in _TYPES] or ["unsigned"]
        lists = [re.findall(r"[^{},\s]+", each) for each in operands if each.startswith("{")]
        if lists and name.startswith("mov.b") and len(lists) == 1 and len(operands) == 2:
            return self._repack(operands, lists[0], types[0])
        if lists and name.startswith(("ld", "st")):
            size = int(re.sub(r"\D", "", name)) // 8
            rows = [
                [part if each.startswith("{") else f"{each[:-1]}+{size * i}]" for each in operands]
                for i, part in enumerate(lists[0])
            ]
            return [line for row in rows for line in self._instruction(re.sub(r"\.v[24]", "", opcode), row)]
        is_statement = template.endswith(";")
        sources = operands if is_statement else operands[1:]
        values = {
            key: self._value(each, _source_type(name, key, types[-1]))
            for key, each in zip("abcde", sources, strict=False)
            if f"${key}" in template
        }
        text = substitute(template, values | {"carry": self.code.unused("carry")})
        if re.search(r"\$[a-e]\b", text) or not (is_statement or operands):
            raise UnsupportedError(opcode)
        result = (
            "bool"
            if name.startswith(("setp", "shfl.in_range"))
            else "unsigned"
            if name.startswith(("popc", "clz", "bfind"))
            else types[0]
        )
        return [
            text
            if is_statement
            else self._assign(operands[0], _WIDER[result] if ".wide" in name else result, text)
        ]

    def _declare_carry(self, opcode: str) -> None:
        """The flag lives for one statement, so the first instruction to name it must not read it."""
        declaration = f"bool {self.code.unused('carry')} = false;"
        if declaration not in self.lines:
            if opcode.startswith(("addc", "subc", "madc")):
                raise UnsupportedError(f"{opcode}, with a carry from another statement")
            self.lines.append(declaration)

    def _repack(self, operands: list[str], parts: list[str], whole: str) -> list[str]:
        bits = (64 if "long" in whole else 32 if whole == "unsigned" else 16) // max(len(parts), 1)
        part_type = self._type(f"u{bits}")
        if operands[0].startswith("{"):
            value = self._value(operands[1], whole)
            return [
                self._assign(part, part_type, f"{value} >> {bits * i}")
                for i, part in enumerate(parts)
                if part != "_"
            ]
        shifted = (
            f"{cast(whole, self._value(part, part_type))} << {bits * i}" for i, part in enumerate(parts)
        )
        return [self._assign(operands[0], whole, " | ".join(shifted))]

    def _type(self, suffix: str) -> str:
        if suffix not in _TYPES:
            raise UnsupportedError(f".{suffix}")
        return _TYPES[suffix]

    def _value(self, operand: str, type_name: str) -> str:
        if address := re.fullmatch(r"\[\s*(%?\w+)\s*((?:\+\s*\w+\s*)*)\]", operand):
            base = self.registers.get(address[1])
            is_shared, self.is_shared = self.is_shared, False  # Only a copy's target is.
            if not base or not (is_shared or base.kind == "l"):
                raise UnsupportedError(f"{operand}, an address of 32 bits")
            pointer = f"__cvta_shared_to_generic({base.text})" if is_shared else base.text
            pointer = f"(char*)({pointer}) {address[2]}" if address[2] else pointer
            return f"(*({type_name}*)({pointer}))"
        if bits := re.fullmatch(r"0([fFdD])([\da-fA-F]+)", operand):
            real = (
                f"__uint_as_float(0x{bits[2]}u)"
                if bits[1] in "fF"
                else f"__longlong_as_double(0x{bits[2]}ull)"
            )
            return real if type_name in _FLOATS else cast(type_name, f"0x{bits[2]}")
        if operand in self.registers:
            text, kind = self.registers[operand]
            if type_name in _FLOATS or kind in ("f", "d", ""):
                return (
                    text if _FLOATS.get(type_name) == kind != "" else f"c2s::register_as<{type_name}>({text})"
                )
            # It may be a pointer, which static_cast does not take.
            return f"({type_name})({text})" if kind == "l" and " " in type_name else cast(type_name, text)
        if operand in self.table and type_name == "unsigned":
            return self.table[operand]
        if operand in self.table or _NUMBER.fullmatch(operand):
            return cast(type_name, self.table.get(operand, operand))
        raise UnsupportedError(operand)

    def _assign(self, operand: str, type_name: str, value: str) -> str:
        if operand not in self.registers:
            raise UnsupportedError(operand)
        text, kind = self.registers[operand]
        if (type_name, kind) not in _NATIVE:
            value = cast(type_name, value)
        if (type_name in _FLOATS or kind in ("f", "d", "")) and not _FLOATS.get(type_name) == kind != "":
            return f"c2s::set_register({text}, {value});"
        return f"{text} = {value};"
