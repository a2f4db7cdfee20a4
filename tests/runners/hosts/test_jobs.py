"""Every test here runs on this machine and through a real sshd."""

import asyncio
import os
import shutil
import socket
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from analysis.errors import InputError, UnavailableError
from runners.settings import HostSettings
from tests.support.jobs import Sleep, eventually, job_on, pretend_nvidia_gpu, write_program

AWKWARD = "a b/$(touch x) `y`;'q\" *[z]\\ é\n-n"
either_way = pytest.mark.parametrize("sandboxed", [False, True], ids=["plain", "sandboxed"])


@pytest.fixture
def workspace(tmp_path):
    return tmp_path / "work space $(id) 'q'"


@pytest.fixture(params=["local", "ssh"])
def host(request, workspace):
    if request.param == "local":
        return HostSettings(workspace=str(workspace))
    return request.getfixturevalue("sshd").host(workspace=str(workspace))


@either_way
async def test_awkward_names_and_values_stay_text(host, workspace, tmp_path, sandboxed):
    async with job_on(host, sandboxed=sandboxed) as job:
        await job.put({AWKWARD: b"\x00\xff", "a=b c": b'#!/bin/sh\ncp -- "$1" "$1.out"; printf %s "$V" >&2'})
        result = await job.run(["./a=b c", AWKWARD], env={"V": AWKWARD})
        assert (result.ok, result.output) == (True, AWKWARD)
        assert await job.get(f"{AWKWARD}.out", tmp_path / "copy")
        assert not await job.get("a b", tmp_path / "folder")
        assert not await job.get("absent", tmp_path / "absent")
    assert (tmp_path / "copy").read_bytes() == b"\x00\xff"
    assert list(workspace.iterdir()) == []


async def test_each_ending_is_named(host):
    async with job_on(host) as job:
        assert (await job.run(["sh", "-c", "exit 3"])).failure == "exited with code 3"
        assert "Segmentation fault" in (await job.run(["sh", "-c", "kill -SEGV $$"])).failure
        assert "not found" in (await job.run(["no-such-program"])).output
        assert (await job.run(["sh", "-c", "echo @@status 0 >&2; cat; exit 1"])).exit_code == 1


@either_way
async def test_a_hang_times_out_and_takes_its_daemons_along(host, sandboxed):
    sleep = Sleep()
    async with job_on(host, sandboxed=sandboxed) as job:
        script = f"echo started; trap '' TERM; setsid {sleep} & {sleep}"
        result = await job.run(["sh", "-c", script], timeout=1.5)
        assert (result.timed_out, result.ok, result.output) == (True, False, "started\n")
        await eventually(lambda: not sleep.count())


async def test_a_step_that_leaves_a_daemon_still_ends(host):
    sleep = Sleep()
    async with job_on(host) as job:
        assert (await job.run(["sh", "-c", f"setsid {sleep} & env -i {sleep} &"])).ok
        await eventually(lambda: not sleep.count())


@either_way
async def test_endless_output_is_cut_off(host, sandboxed):
    sleep = Sleep()
    async with job_on(host, sandboxed=sandboxed, max_output_bytes=100_000) as job:
        result = await job.run(["sh", "-c", f"{sleep} & yes"])
        assert (len(result.output), result.ok, result.timed_out) == (100_000, False, False)
        assert result.failure == "was stopped for writing too much output"
        await eventually(lambda: not sleep.count())


@either_way
async def test_a_cancelled_job_leaves_nothing(host, workspace, sandboxed):
    sleep = Sleep()

    async def work():
        async with job_on(host, sandboxed=sandboxed) as job:
            await job.run(["sh", "-c", f"mkdir -p a/b; chmod 0 a; setsid {sleep} & {sleep}"])

    task = asyncio.create_task(work())
    await eventually(lambda: sleep.count() == 2)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert list(workspace.iterdir()) == []
    await eventually(lambda: not sleep.count())


async def test_names_and_sizes_past_the_limits_are_refused(host, tmp_path):
    async with job_on(host, max_file_bytes=10) as job:
        with pytest.raises(InputError, match="outside the job's folder"):
            await job.put({"../x": b""})
        await job.put({"big": bytes(11)})
        with pytest.raises(UnavailableError, match="big has 11 bytes"):
            await job.get("big", tmp_path / "big")


async def test_a_gpu_runs_one_step_at_a_time_even_for_two_agents(host, tmp_path):
    host = replace(host, env=pretend_nvidia_gpu(tmp_path / "bin"))
    sleep = Sleep()
    async with (
        job_on(host) as first,
        job_on(host, gpu_wait=0.3) as second,
        job_on(replace(host, gpu=1)) as other,
    ):
        holder = asyncio.create_task(first.run(["sleep", sleep.seconds], device=True))
        await eventually(sleep.count)
        with pytest.raises(UnavailableError, match="the GPU was not free"):
            await second.run(["true"], device=True)
        assert (await second.run(["true"])).ok
        assert (await other.run(["true"], device=True)).ok
        holder.cancel()
        await asyncio.wait([holder])
        assert (await second.run(["true"], device=True)).ok


async def test_sandboxed_code_reaches_no_key_secret_or_listener(host, sshd, monkeypatch):
    monkeypatch.setenv("GITHUB_PRIVATE_KEY", "planted-secret")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connect = ["bash", "-c", f"exec 3<>/dev/tcp/127.0.0.1/{listener.getsockname()[1]}"]
        read_key = ["cat", str(sshd.folder / "id")]
        async with job_on(host) as plain:
            assert (await plain.run(connect)).ok and (await plain.run(read_key)).ok
        async with job_on(host, sandboxed=True) as job:
            assert not (await job.run(connect)).ok
            assert not (await job.run(read_key)).ok
            assert "planted-secret" not in (await job.run(["sh", "-c", "cat /proc/*/environ"])).output
            assert (await job.run(["id", "-u"])).output != "0\n"
            assert "CapEff:\t0000000000000000" in (await job.run(["cat", "/proc/self/status"])).output


async def test_links_left_by_sandboxed_code_lead_nowhere(host, tmp_path):
    (tmp_path / "secret").write_text("kept")
    async with job_on(host, sandboxed=True) as job:
        script = 'ln -s "$0/secret" file; ln -s "$0" folder; mkfifo pipe; echo fine >real; ln -s real inner'
        assert (await job.run(["sh", "-c", script, str(tmp_path)])).ok
        for name in ("file", "folder/secret", "pipe"):
            assert not await job.get(name, tmp_path / "loot")
        assert await job.get("inner", tmp_path / "inner")
        with suppress(UnavailableError):
            await job.put({"folder/secret": b"overwritten"})
    assert (tmp_path / "secret").read_text() == "kept"
    assert (tmp_path / "inner").read_text() == "fine\n"


async def test_untrusted_code_is_refused_where_the_sandbox_fails(host, tmp_path):
    write_program(tmp_path / "bin/bwrap", "echo 'bwrap: No permissions to create new namespace'; exit 1")
    with pytest.raises(UnavailableError, match=r"will not run untrusted code.*No permissions"):
        async with job_on(replace(host, env={"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}), sandboxed=True):
            pass


async def test_untrusted_code_is_refused_where_there_is_no_sandbox(host, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("head", "realpath", "stat", "id", "cat", "dirname", "timeout"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    with pytest.raises(UnavailableError, match="install bubblewrap"):
        async with job_on(replace(host, env={"PATH": str(tmp_path / "bin")}), sandboxed=True):
            pass


async def test_sandboxed_code_cannot_plant_a_program_for_its_supervisor(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
    async with job_on(HostSettings(), sandboxed=True) as job:
        await job.put({"date": f"#!/bin/sh\n/bin/mkdir {tmp_path}/ran\n".encode()})
        assert (await job.run(["true"])).ok
    assert not (tmp_path / "ran").exists()


async def test_a_killed_agent_leaves_nothing(host, workspace):
    sleep = Sleep()
    program = f"""if True:
        import asyncio
        from runners.settings import HostSettings, SshSettings
        from tests.support.jobs import job_on
        async def main():
            async with job_on(HostSettings(ssh={host.ssh!r}, workspace={host.workspace!r})) as job:
                await job.run(["sleep", "{sleep.seconds}"])
        asyncio.run(main())
    """
    agent = await asyncio.create_subprocess_exec(sys.executable, "-c", program, cwd=Path(__file__).parents[3])
    await eventually(sleep.count)
    agent.kill()
    await agent.wait()
    await eventually(lambda: not sleep.count() and not list(workspace.iterdir()))


async def test_only_the_abandoned_folder_of_an_old_job_is_cleared_away(workspace):
    host = HostSettings(workspace=str(workspace))
    async with job_on(host) as long_running:
        for name in ("cuda-sycl-agent-job-crashed", "someone-elses"):
            (workspace / name).mkdir()
        for folder in workspace.iterdir():
            os.utime(folder, (0, 0))
        async with job_on(host):
            assert (await long_running.run(["true"])).ok
    assert [folder.name for folder in workspace.iterdir()] == ["someone-elses"]


async def test_a_compiler_found_through_bin_has_its_headers_in_the_sandbox(workspace, monkeypatch):
    monkeypatch.setenv("PATH", "/bin:/usr/bin")
    async with job_on(HostSettings(workspace=str(workspace)), sandboxed=True) as job:
        await job.put({"list.cpp": b"#include <initializer_list>\n"})
        result = await job.run(["g++", "-fsyntax-only", "list.cpp"])
    assert result.ok, result.output
