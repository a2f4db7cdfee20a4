"""The small C++ helpers that a translation carries, for where SYCL's meaning differs from CUDA's.

In the files here, a line `//: name other [if REGEX]` starts the text that defines those names. With `if`,
it is wanted only by code that the expression finds. A helper names earlier ones with `c2s::`.
"""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

_USE = re.compile(r"c2s::(\w+)")
_LIBRARY_NAME = re.compile(r"s(?:td::|ycl::ext::)[\w:]+")
_STANDARD_HEADERS = {
    "<algorithm>": "min max minmax clamp copy_n",
    "<array>": "array",
    "<bit>": "bit_cast popcount countl_zero countr_zero countl_one countr_one rotl rotr bit_width bit_ceil "
    "bit_floor has_single_bit",
    "<chrono>": "chrono",
    "<cmath>": "sqrt exp log pow sin cos tanh fabs abs floor ceil fmin fmax fma isnan isinf isfinite lerp",
    "<complex>": "complex",
    "<cstring>": "memcpy memset",
    "<functional>": "plus minus multiplies divides negate less greater equal_to not_fn",
    "<limits>": "numeric_limits",
    "<map>": "map",
    "<memory>": "shared_ptr make_shared",
    "<mutex>": "mutex",
    "<numeric>": "gcd lcm midpoint",
    "<optional>": "optional",
    "<span>": "span",
    "<tuple>": "tuple make_tuple tie",
    "<utility>": "exchange pair make_pair",
}
_HEADER_OF = {name: header for header, names in _STANDARD_HEADERS.items() for name in names.split()}
_EXTENSIONS = (
    ("intel::math", "sycl_ext_intel_math", "<sycl/ext/intel/math.hpp>"),
    ("work_group_static", "sycl_ext_oneapi_work_group_static", "<sycl/ext/oneapi/work_group_static.hpp>"),
    ("work_group_scratch", "sycl_ext_oneapi_work_group_scratch_memory", ""),
    ("nd_launch", "sycl_ext_oneapi_enqueue_functions", ""),
    ("group_local_memory", "sycl_ext_oneapi_local_memory", ""),
    ("this_work_item", "sycl_ext_oneapi_free_function_queries", ""),
    ("tangle_group", "sycl_ext_oneapi_non_uniform_groups", ""),
    ("device_global", "sycl_ext_oneapi_device_global", ""),
    ("bfloat16", "sycl_ext_oneapi_bfloat16", ""),
    ("printf", "sycl_ext_oneapi_printf", ""),
)


class Support(NamedTuple):
    includes: tuple[str, ...]
    """Such as `<sycl/sycl.hpp>`."""
    helpers: str
    """A `namespace c2s` block, or nothing."""
    extensions: tuple[str, ...]


class _Section(NamedTuple):
    names: tuple[str, ...]
    condition: str
    text: str
    uses: frozenset[str]
    library_names: frozenset[str]


def support_for(code: str, existing: str = "") -> Support:
    """What the code needs above it, less the includes and helpers that `existing` has."""
    sections = [section for section in _needed(code) if _signature(section.text) not in existing]
    texts = [section.text for section in sections]
    helpers = "namespace c2s {\n\n" + "\n\n".join(texts) + "\n\n}  // namespace c2s\n" if texts else ""
    includes, extensions = {"<sycl/sycl.hpp>", "<cassert>" * ("assert(" in helpers + code)}, set()
    for name in set(_LIBRARY_NAME.findall(code)).union(*(each.library_names for each in sections)):
        if name.startswith("std::"):
            includes.add(_HEADER_OF.get(name.split("::")[1], ""))
        for mark, extension, header in _EXTENSIONS if name.startswith("sycl::") else ():
            if mark in name:
                extensions.add(extension)
                includes.add(header)
    wanted = (header for header in includes if header and f"#include {header}" not in existing)
    ordered = sorted(wanted, key=lambda header: (header != "<sycl/sycl.hpp>", "sycl" not in header, header))
    return Support(tuple(ordered), helpers, tuple(sorted(extensions)))


@cache
def members_of(helper: str) -> frozenset[str]:
    """Every word of a helper class and of those it builds on, which is enough to tell an unknown member."""
    own = "\n".join(section.text for section in _sections() if helper in section.names)
    words = frozenset(re.findall(r"\w+", re.sub(r"//.*", "", own)))
    return words.union(*(members_of(base) for base in re.findall(r"struct \w+ : c2s::(\w+)", own)))


def _needed(code: str) -> list[_Section]:
    names = set(_USE.findall(code))
    chosen = []
    for section in reversed(_sections()) if names else ():
        if not names.isdisjoint(section.names) and (
            not section.condition or re.search(section.condition, code)
        ):
            names |= section.uses
            chosen.append(section)
    return chosen[::-1]


@cache
def _signature(text: str) -> str:
    """The first lines of code, which an edit to the helper's body leaves as they were."""
    return "\n".join([line for line in text.splitlines() if not line.startswith("//")][:2])


@cache
def _sections() -> tuple[_Section, ...]:
    sections = []
    for path in sorted(Path(__file__).parent.glob("*.hpp")):
        for part in path.read_text(encoding="ascii").split("//: ")[1:]:
            heading, _, text = part.partition("\n")
            names, _, condition = heading.partition(" if ")
            uses, library_names = (frozenset(each.findall(text)) for each in (_USE, _LIBRARY_NAME))
            sections.append(_Section(tuple(names.split()), condition, text.strip(), uses, library_names))
    return tuple(sections)
