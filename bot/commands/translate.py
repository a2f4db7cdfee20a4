"""`translate`: one CUDA file to SYCL."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from analysis.errors import InputError
from bot.exit_codes import ExitCode
from bot.includes import Includes, read_source
from bot.terminal import OUTPUT, show
from porting.model import Dialect, Translation
from porting.translate import UNDECLARED, Surroundings, translate
from porting.translate.settings import TranslateSettings

if TYPE_CHECKING:
    from runners.settings import RunnerSettings

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("translate")
@click.argument("file", metavar="FILE.cu", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--output", type=OUTPUT, help="Write the SYCL here, and not to standard output.")
@click.option(
    "--dialect", type=click.Choice([each.value for each in Dialect]), help="How kernels are written."
)
@click.option(
    "-I", "--include-dir", "folders", type=_FOLDER, multiple=True, help="Also look for headers here."
)
@click.option(
    "-D", "--define", "defines", metavar="NAME[=VALUE]", multiple=True, help="A macro that the build defines."
)
@click.option("--check", is_flag=True, help="Have the SYCL compiler check the result.")
@click.option("--config", type=click.Path(dir_okay=False, path_type=Path), help="A settings file.")
def command(
    file: Path,
    output: Path | None,
    dialect: str | None,
    folders: tuple[Path, ...],
    defines: tuple[str, ...],
    check: bool,
    config: Path | None,
) -> None:
    """Translate a CUDA file, and the local headers that it includes, to one SYCL file.

    Whatever cannot be translated is named with its line and left as it was, and the exit code is 3.
    """
    if output and output.exists() and output.samefile(file):
        raise InputError(f"--output would overwrite {file}")
    runners, settings = _settings(config, defines)
    includes = Includes(file, folders, settings.max_file_bytes)
    is_beside = not output or output.parent.resolve() == file.parent.resolve()
    attempt = partial(
        translate,
        read_source(file, settings.max_file_bytes),
        file.name,
        dialect=Dialect(dialect) if dialect else None,
        settings=settings,
        read_header=includes.read,
    )
    around = Surroundings(includes.is_beside_source if is_beside and not check else None, includes.exists)
    result = attempt(surroundings=around)
    if any(UNDECLARED in each.reason for each in result.refusals) and (prelude := includes.prelude()):
        whole = attempt(surroundings=around._replace(prelude=prelude))
        result = whole if len(whole.refusals) < len(result.refusals) else result
    _write(result.code, output)
    show(_report(file, result), err=True)
    if result.refusals:
        raise SystemExit(ExitCode.DECLINED)
    searched = (f"-idirafter{folder.absolute()}" for folder in includes.folders)
    settings = replace(settings, compiler_flags=(*settings.compiler_flags, *searched))
    if check and not _compiles(result.code, output.name if output else f"{file.stem}.cpp", runners, settings):
        raise SystemExit(ExitCode.VALIDATION_FAILED)


def _settings(
    config: Path | None, defines: tuple[str, ...]
) -> tuple["RunnerSettings | None", TranslateSettings]:
    runners, settings = None, TranslateSettings()
    if config or any(
        name.startswith(("CUDA_SYCL_AGENT_CONFIG", "CUDA_SYCL_AGENT_TRANSLATE")) for name in os.environ
    ):
        from bot.run_settings import run_settings

        runners, settings = run_settings(config)
    given = {
        name: value if equals else "1" for name, equals, value in (each.partition("=") for each in defines)
    }
    try:
        return runners, replace(settings, defines=settings.defines | given)
    except ValueError as error:
        raise InputError(str(error)) from error


def _write(code: bytes, output: Path | None) -> None:
    if not output:
        click.echo(code, nl=False)
        return
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        if not (output.is_file() and output.read_bytes() == code):
            output.write_bytes(code)
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from error


def _report(file: Path, result: Translation) -> Iterator[str]:
    yield from (f"Adapted, {each}" for each in result.adaptations)
    yield f"DPC++ extensions needed: {', '.join(result.extensions) or 'none'}"
    for refusal in result.refusals:
        place = f"{file}:{refusal.line}"
        yield f"{place}: declined {refusal.construct}: {refusal.reason}. In SYCL: {refusal.route}."
    if result.refusals:
        yield f"Declined in {len(result.refusals)} place(s), so the translation is not complete."


def _compiles(code: bytes, name: str, runners: "RunnerSettings | None", settings: TranslateSettings) -> bool:
    import asyncio

    from bot.run_settings import run_settings
    from runners.hosts.pool import HostPool
    from runners.logs import trim_failure
    from runners.syntax_check import check_syntax

    async def run() -> bool:
        flags = [
            *settings.compiler_flags,
            *(f"-D{macro}={value}" for macro, value in settings.defines.items()),
        ]
        source = f"./{Path(name).stem}.cpp"
        async with HostPool(runners or run_settings(None)[0]) as pool:
            compiler, result = await check_syntax(pool, source, {source[2:]: code}, flags, settings.compiler)
        verdict = f"Compiled with {compiler}; not run." if result.ok else f"Does not compile with {compiler}."
        show([verdict] if result.ok else [trim_failure(result.output), verdict], err=True)
        return result.ok

    show(["Compiling ..."], err=True)
    return asyncio.run(run())
