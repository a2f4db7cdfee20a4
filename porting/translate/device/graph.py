"""Which device code reaches what, and so which functions are handed the item and the local memory."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum, auto

from porting.translate.device.callables import waiting_calls
from porting.translate.mappings import Mappings
from porting.translate.program import Program
from porting.translate.reading.code import Macro
from porting.translate.reading.macros import BUILT_INS
from porting.translate.reading.outline import Function, Kind
from porting.translate.sites import Member, Site

THIS_ITEM = "c2s::this_item()"
_INDIRECT = "(through a template argument)"
_UNSEEN = "(through an operator, an alias, a base class or a member)"
_WARP_HELPERS = re.compile(r"\$sub_group|c2s::(?:tile|team|lane_|matrix|labeled)")
_WAITS = frozenset(["sync", "wait", "arrive_and_wait", "barrier_wait"])
_PIPELINE_WAITS = frozenset(["consumer_wait", "producer_acquire"])
_WHOLE_BLOCKS = ("", "cooperative_groups::thread_block", "cooperative_groups::thread_group", "cuda::barrier")


class Need(IntEnum):
    ITEM = auto()
    WARP = auto()
    BARRIER = auto()
    THREAD = auto()
    """It can give each thread a result of its own."""
    ROW = auto()
    """It reads the block's x axis."""
    SHAPE = auto()
    """It shows that the block may have more than one row."""


class Graph:
    """The nodes are the names of device functions and macros, so overloads count as one."""

    def __init__(self, program: Program, sites: list[Site], members: list[Member]) -> None:
        self.program, self.code = program, program.code
        self.functions: dict[str, list[Function]] = defaultdict(list)
        for function in program.outline.functions:
            if function.on_device:
                self.functions[function.name].append(function)
        self.kernels = [each for group in self.functions.values() for each in group if each.is_kernel]
        self.references: dict[str, list[int]] = {}
        self.callers: dict[str, set[str]] = defaultdict(set)
        self.callees: dict[str, set[str]] = defaultdict(set)
        self.barriers: dict[int, int] = {}
        """The name of each wait for the whole block, and the start of its expression if it is CUDA's own."""
        self._direct: dict[Need, set[str]] = defaultdict(set)
        self.member_names = {self.code.tokens[each.at] for each in members}
        """Those of CUDA's own classes that the source uses."""
        self._needs: dict[str, list[Need]] = {}
        self._link()
        self.takes_context = {
            name for name in self.references if name in self.code.macros or self._can_take(name)
        }
        self._link_indirect()
        for site in sites:
            self._read_site(site)
        for member in members:
            self._read_member(member)
        self._read_volatile()
        self._read_waiting_objects()
        self.reaches = {need: closure(self._direct[need], self.callers) for need in Need}
        self.with_item = self.handed(self._direct[Need.ITEM])
        self.on_device = closure(self.functions, self.callees)
        kernels, readers = (
            {each.name for each in self.kernels},
            self._direct[Need.ROW] | self._direct[Need.SHAPE],
        )
        self.flat = kernels & self.reaches[Need.WARP] - (self.reaches[Need.ROW] - self.reaches[Need.SHAPE])
        """The kernels whose blocks run as one row."""
        blind = self.handed(readers) - self.takes_context - kernels if self.flat else set()
        self.shares_shape = bool(blind)
        """Whether code that takes no item reads the block's shape, so that it must be in local memory."""
        self.this_item = "c2s::this_shaped_item()" if blind else THIS_ITEM
        roots = self.flat & (self.reaches[Need.ROW] | self.reaches[Need.SHAPE])
        self.shaped = closure(roots | blind | (self.flat if blind else set()), self.callees)

    def node(self, index: int) -> str:
        owner = self.program.outline.owner[index]
        return owner.name if isinstance(owner, Macro) or (owner and owner.on_device) else ""

    def handed(self, users: Iterable[str]) -> set[str]:
        """The users of something that only a kernel has, and all who must pass it on to them."""
        return closure(users, {name: self.callers[name] for name in self.takes_context})

    def item_at(self, index: int) -> str:
        function = self.program.device_function(index)
        if self.code.place[index] or (function and index > function.body[0] and self.names_item(function)):
            return self.program.item
        return self.this_item

    def names_item(self, function: Function) -> bool:
        """Whether it has a variable for the item: a parameter, or one that its macros need."""
        if function.is_kernel or function.name in self.takes_context:
            return True
        return any(
            name in self.code.macros and name in self.with_item for name in self.callees[function.name]
        )

    def pass_along(self, names: set[str], parameter: str, argument: Callable[[int], str]) -> None:
        """Adds a last parameter to the functions that can take one."""
        for name in names & self.takes_context - self.code.macros.keys():
            for declaration in self.program.outline.declared.get(name, ()):
                if declaration.kind is Kind.FUNCTION:
                    self._add_last(self.code.call_opener(declaration.index), parameter)
            for index in self.references[name]:
                self._add_last(self.code.call_opener(index), argument(index))

    def _add_last(self, opener: int | None, text: str) -> None:
        if opener is not None:
            code, closer = self.code, self.code.match[opener]
            if code.tokens[opener + 1 : closer] == ["void"]:
                code.output[opener + 1] = ""
            is_first = (
                closer <= opener + 2 and not (code.render(opener + 1, closer) + code.gaps[closer]).strip()
            )
            layout = re.search(r"\s*(?://.*)?\s*\Z", code.gaps[closer][-200:])
            at = len(code.gaps[closer]) - (len(layout[0]) if layout else 0)
            code.gaps[closer] = (
                code.gaps[closer][:at] + ("" if is_first else ", ") + text + code.gaps[closer][at:]
            )

    def _link(self) -> None:
        outline = self.program.outline
        helpers = [name for name, group in self.functions.items() if not group[0].is_kernel]
        for name in dict.fromkeys([*helpers, *self.code.macros]):
            declared = {each.index for each in outline.declared.get(name, ())}
            declared.update(each.index for each in self.functions.get(name, ()))
            self.references[name] = [
                i for i in self.code.uses(name) if i not in declared and not self._means_other(i)
            ]
            for caller in filter(None, map(self.node, self.references[name])):
                self._add_edge(caller, name)

    def _link_indirect(self) -> None:
        for name, group in self.functions.items():
            is_passed = any(self.code.call_opener(index) is None for index in self.references.get(name, ()))
            if group[0].is_kernel:
                self._add_edge(name, _UNSEEN)
            elif name == "operator" or (not group[0].is_free and self._is_named_by_types(name)):
                self._add_edge(_UNSEEN, name)
            if group[0].is_kernel and any(each.template for each in group):
                self._add_edge(name, _INDIRECT)
            elif (
                not group[0].is_kernel
                and (is_passed or not self.references[name])
                and name not in self.takes_context
            ):
                self._add_edge(_INDIRECT, name)

    def _is_named_by_types(self, name: str) -> bool:
        """Whether a class is named outside all functions, so that its users need not name it."""
        outline = self.program.outline
        return any(each.kind is Kind.TYPE for each in outline.declared.get(name, ())) and any(
            not outline.owner[index] for index in self.references.get(name, ())
        )

    def _add_edge(self, caller: str, callee: str) -> None:
        self.callers[callee].add(caller)
        self.callees[caller].add(callee)

    def _means_other(self, index: int) -> bool:
        """Whether the name is a variable's or a field's here, and not the function's."""
        tokens = self.code.tokens
        if tokens[index - 1] in (".", "->") and tokens[index] in self.functions:
            return all(each.is_free for each in self.functions[tokens[index]])
        declaration = self.program.outline.find(index)
        return declaration is not None and declaration.kind in (Kind.VARIABLE, Kind.PARAMETER)

    def _can_take(self, name: str) -> bool:
        """Whether every call of the function is in sight, and can be given another argument."""
        code, outline = self.code, self.program.outline
        if name in self.program.mappings or not all(each.is_free for each in self.functions[name]):
            return False
        for declaration in outline.declared.get(name, ()):
            opener = code.call_opener(declaration.index)
            if declaration.kind is Kind.FUNCTION:
                head = outline.qualifiers_in(declaration.statement[0], code.skip(opener or declaration.index))
                if "__device__" not in head or not head.isdisjoint(
                    ("__host__", "=", "...", "extern", "constexpr")
                ):
                    return False
        return all(map(self._is_plain_call, self.references[name]))

    def _is_plain_call(self, index: int) -> bool:
        function = self.program.device_function(index)
        in_body = self.code.place[index] or (function and index > function.body[0])
        return bool(in_body and self.code.call_opener(index)) and self.code.tokens[index - 1] not in (
            ".",
            "->",
        )

    def _note(self, index: int, *needs: Need) -> None:
        if node := self.node(index):
            for need in needs:
                self._direct[need].add(node)

    def _read_site(self, site: Site) -> None:
        mappings, name, index = self.program.mappings, site.name, site.start
        node, direct = self.node(index), self._direct
        if name in ("threadIdx", "blockDim") and (node or not self.program.outline.owner[index]):
            is_x = self.code.tokens[index + 1 : index + 3] == [".", "x"]
            direct[Need.ROW if is_x else Need.SHAPE].add(node or _UNSEEN)
        if not node:
            return
        if name not in self._needs:
            self._needs[name] = _needs_of(mappings, name)
        for need in self._needs[name]:
            direct[need].add(node)
        if Need.BARRIER in self._needs[name] or (
            name.endswith(("::sync", "::wait", "::wait_prior")) and self._takes_block(site)
        ):
            self._note_barrier(index, index)

    def _takes_block(self, site: Site) -> bool:
        arguments = self.code.arguments(self.code.after_angles(site.end))
        return bool(arguments) and self.program.types.of(*arguments[0]).name in _WHOLE_BLOCKS

    def _read_member(self, member: Member) -> None:
        name = self.code.tokens[member.at]
        self._note(member.at, Need.THREAD)
        is_shared_wait = name in _PIPELINE_WAITS and "pipeline_shared_state" in self.code.where
        is_algorithm = member.owner.startswith("cub::Block") and name not in ("Load", "InitHistogram")
        if (name in _WAITS and member.owner in _WHOLE_BLOCKS) or is_shared_wait or is_algorithm:
            self._note_barrier(member.at, self.code.operand_start(member.at - 1))

    def _note_barrier(self, index: int, start: int) -> None:
        self._note(index, Need.BARRIER)
        self.barriers[index] = start

    def _read_volatile(self) -> None:
        """Old code trades values within a warp through volatile shared memory, and counts on 32 lanes."""
        for index in self.code.uses("volatile") if "__shared__" in self.code.where else ():
            if self.code.tokens[index - 1] not in ("asm", "__asm__") and self.program.device_function(index):
                self._note(index, Need.WARP)
                self.program.adapt(
                    index, "volatile orders nothing in SYCL; lanes that trade values need a barrier"
                )

    def _read_waiting_objects(self) -> None:
        """A call of a lambda or a functor that holds a barrier is a barrier too."""
        count = 0
        while count < len(self.barriers) and (self.program.outline.lambdas or "operator" in self.code.where):
            count = len(self.barriers)
            waiting = closure(self._direct[Need.BARRIER], self.callers)
            calls = [index for name in waiting for index in self.references.get(name, ())]
            for index in waiting_calls(self.program, [*self.barriers, *calls]):
                self._note_barrier(index, 0)


def _needs_of(mappings: Mappings, name: str) -> list[Need]:
    if name in BUILT_INS:
        return [Need.ITEM, *[Need.THREAD] * (name == "threadIdx")]
    text = " ".join([form.template for form in mappings.calls.get(name, ())]) + mappings.names.get(name, "")
    is_warp, is_group = bool(_WARP_HELPERS.search(text)), name.startswith("cooperative_groups::")
    needs = {
        Need.ITEM: "$item" in text or "$group" in text or "$sub_group" in text,
        Need.WARP: is_warp,
        Need.THREAD: is_warp or is_group or name.startswith(("atomic", "cub::")),
        Need.SHAPE: is_group,
        Need.BARRIER: "$group" in text,
    }
    return [need for need, has in needs.items() if has]


def closure(start: Iterable[str], edges: Mapping[str, set[str]]) -> set[str]:
    reached = set(start)
    pending = list(reached)
    for node in pending:
        for other in edges.get(node, ()):
            if other not in reached:
                reached.add(other)
                pending.append(other)
    return reached
