"""The steps that take one side of a case from source to outputs, in a workspace."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from runners.builds import run_build
from runners.cases.data import POISON_BYTE, scalar_bytes
from runners.cases.model import Case
from runners.cases.programs import EXECUTABLE, Options, Program, program_for
from runners.cases.schema import CaseSpec
from runners.hosts.base import Host, StepResult, Workspace
from runners.logs import compiler_errors
from runners.model import Side

_MAX_REPORT_BYTES = 1 << 20
# Intel's CPU runtime now and then rejects a kernel that is submitted right behind another.
_RUNTIME_RACE = "UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST"


@dataclass(frozen=True, slots=True)
class Built:
    program: Program
    result: StepResult


@dataclass(frozen=True, slots=True)
class Execution:
    """`outputs` are raw files, and `overruns` the first stray byte's offset, both by argument name."""

    result: StepResult
    finished: bool = False
    outputs: Mapping[str, Path] = field(default_factory=dict)
    overruns: Mapping[str, int] = field(default_factory=dict)
    changed: frozenset[str] = frozenset()


async def prepare(
    workspace: Workspace, host: Host, case: Case, side: Side, inputs: Mapping[str, Path], *, options: Options
) -> Built:
    """Build the harness and put the inputs beside it. Recorded answers never go to a host."""
    has = await host.capabilities()
    program = await asyncio.to_thread(program_for, case, side, host.name, has, options)
    built = await build_program(workspace, program, sandboxed=options.sandboxed)
    if built.result.ok:
        await workspace.put(run_files(case.spec, inputs))
    return built


async def build_program(workspace: Workspace, program: Program, *, sandboxed: bool) -> Built:
    """If the fallback fails too, the first failure is the one that is told."""
    result = await run_build(workspace, program.build, sandboxed=sandboxed)
    if program.fallback and compiler_errors(result.output) and not result.ok:
        second = await run_build(workspace, program.fallback.build, sandboxed=sandboxed)
        if second.ok:
            return Built(program.fallback, second)
    return Built(program, result)


def run_files(spec: CaseSpec, inputs: Mapping[str, Path]) -> dict[str, bytes | Path]:
    geometry = (*(spec.grid or (1, 1, 1)), *(spec.block or (1, 1, 1)), spec.shared_bytes)
    lines = [" ".join(map(str, (*geometry, POISON_BYTE, len(spec.args))))]
    for argument in spec.args:
        kind = "p" if argument.starts_poisoned else "f" if argument.is_buffer else "s"
        bits = 0 if argument.value is None else int.from_bytes(scalar_bytes(argument), "little")
        lines.append(f"{argument.name} {kind} {argument.is_output:d} {argument.bytes} {bits:x}")
    files = {
        f"input{index}.bin": inputs[each.name] for index, each in enumerate(spec.args) if each.name in inputs
    }
    return {"plan.txt": "\n".join(lines).encode(), **files}


def run_argv(output_prefix: str) -> tuple[str, ...]:
    return (f"./{EXECUTABLE}", output_prefix, "0", "0")


def timed_argv(warmup: int, repeats: int) -> tuple[str, ...]:
    """A run that prints `time_ms X` for each repeat, from device events, and writes no outputs."""
    return (f"./{EXECUTABLE}", "timed", str(warmup), str(repeats))


async def execute(
    workspace: Workspace, spec: CaseSpec, folder: Path, *, env: Mapping[str, str] | None = None
) -> Execution:
    """Launch once and fetch the outputs into `folder`, whose name tells this run's files from another's."""
    prefix = f"{folder.name}-"
    result = await workspace.run(run_argv(prefix), env=env, device=True)
    if not result.ok and _RUNTIME_RACE in result.output:
        result = await workspace.run(run_argv(prefix), env=env, device=True)
    if not result.ok:
        return Execution(result)
    outputs = {
        each.name: folder / f"{prefix}{index}.bin" for index, each in enumerate(spec.args) if each.is_output
    }
    report = folder / f"{prefix}0.report"
    fetched = await asyncio.gather(*(workspace.get(path.name, path) for path in (report, *outputs.values())))
    if not all(fetched) or report.stat().st_size > _MAX_REPORT_BYTES:
        return Execution(result)
    lines = [line.split() for line in report.read_bytes().decode("ascii", "replace").splitlines()]
    whole = all(outputs[each.name].stat().st_size == each.bytes for each in spec.args if each.is_output)
    overruns = {
        w[1]: int(w[2]) for w in lines if len(w) == 3 and w[2].removeprefix("-").isdigit() and len(w[2]) < 20
    }
    changed = frozenset(words[1] for words in lines if len(words) == 2 and words[0] == "changed")
    return Execution(result, whole and lines[-1:] == [["finished"]], outputs, overruns, changed)
