"""One side of a case on one host, with its ending put into words."""

import posixpath
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

from analysis.errors import DeclinedError, UnavailableError
from runners import reference
from runners.cases.endings import build_failure, run_failure
from runners.cases.model import Case
from runners.cases.programs import CPU_REFERENCE, Options
from runners.cases.running import Built, Execution, execute, prepare
from runners.hosts.base import Host, Workspace
from runners.hosts.pool import arch_of
from runners.logs import compiler_errors
from runners.model import Evidence, Outcome, Side, SideRun


class Attempt:
    """Keeps its workspace until it is closed, so that the program can be run again."""

    def __init__(self, case: Case, side: Side, host: Host, folder: Path) -> None:
        self._case, self._host, self._folder = case, host, folder
        self._stack = AsyncExitStack()
        self._workspace: Workspace | None = None
        self.side = side
        self.run = SideRun(side, Outcome.COULD_NOT_RUN, Evidence.NOT_RUN, host=host.name)
        self.execution: Execution | None = None
        """Set once the program has run to its end."""

    async def make(
        self, inputs: Mapping[str, Path], options: Options, progress: Callable[[str], None]
    ) -> None:
        try:
            self.run = replace(self.run, arch=arch_of(self.side, await self._host.capabilities()))
            workspace = await self._stack.enter_async_context(
                self._host.workspace(sandboxed=options.sandboxed)
            )
            self._workspace = workspace
            progress(f"Building {self.side.name} on {self._host.name}")
            built = await prepare(workspace, self._host, self._case, self.side, inputs, options=options)
            if await self._record_build(built):
                progress(f"Running {self.side.name} on {self.run.device}")
                self._record_run(await execute(workspace, self._case.spec, self._folder / "first"), built)
        except DeclinedError as error:
            self.end(Outcome.DECLINED, str(error))
        except UnavailableError as error:
            self.end(Outcome.COULD_NOT_RUN, str(error))

    async def rerun(self) -> Mapping[str, Path]:
        """The outputs of a second run; none if that goes wrong, since it only sharpens a diagnosis."""
        assert self._workspace
        try:
            again = await execute(
                self._workspace, self._case.spec, self._folder / "second", env=self._reordering
            )
        except UnavailableError:
            return {}
        return again.outputs if again.finished else {}

    @property
    def _reordering(self) -> dict[str, str]:
        """A CPU runs work-items in a fixed order, so a race repeats itself at the same vector width."""
        twin = self._case.twin
        # The width is also the sub-group size, which correct code may depend on.
        if not twin or any(b"sub_group" in file.content for file in twin.files):
            return {}
        return {"CL_CONFIG_CPU_VECTORIZER_MODE": "1"}

    async def close(self) -> None:
        await self._stack.aclose()

    def end(self, outcome: Outcome, reason: str) -> None:
        self.run = replace(self.run, outcome=outcome, reason=reason)

    async def _record_build(self, built: Built) -> bool:
        program, result = built.program, built.result
        device = program.device.name if program.device else ""
        self.run = replace(
            self.run, device=device, compiler=program.compiler, flags=program.flags, log=result.output
        )
        if not result.ok:
            await self._record_failed_build(built)
            return False
        self.run = replace(self.run, evidence=Evidence.COMPILED)
        if not program.device:
            raise UnavailableError(f"it compiles, but {self._host.name} has no SYCL device to run it on")
        return True

    async def _record_failed_build(self, built: Built) -> None:
        log, paths = built.result.output, built.program.paths
        errors = [replace(each, path=posixpath.normpath(each.path)) for each in compiler_errors(log)]
        located = tuple(replace(each, path=paths[each.path]) for each in errors if each.path in paths)
        first = build_failure(built.result)
        if built.program.device is CPU_REFERENCE and not await self._is_cuda_at_fault(built):
            raise DeclinedError(f"the CPU reference cannot build it: {first}")
        if self.side is Side.SYCL and not self._case.twin:
            raise DeclinedError(f"its translation does not compile: {first}")
        self.run = replace(self.run, diagnostics=located)
        self.end(Outcome.FAILED, f"it does not compile: {first}")

    async def _is_cuda_at_fault(self, built: Built) -> bool:
        if not reference.is_fault_of_source(built.result.output):
            return False
        check = built.program.nvcc_check
        return not (check and self._workspace and (await self._workspace.run(check)).ok)

    def _record_run(self, execution: Execution, built: Built) -> None:
        result, device = execution.result, built.program.device
        self.run = replace(self.run, log=self.run.log + result.output)
        if not execution.finished:
            self.end(*run_failure(result, on_reference=device is CPU_REFERENCE))
        else:
            self.execution = execution
            self.end(Outcome.PASSED, "")
        if self.run.outcome in (Outcome.PASSED, Outcome.FAILED):
            evidence = Evidence.RAN_ON_GPU if device and device.is_gpu else Evidence.RAN_ON_CPU
            self.run = replace(self.run, evidence=evidence)
