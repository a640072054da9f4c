"""Time `cindex build --from` on large generated databases: reading, translating and writing.

Each run is a whole process on a fresh checkout, so it includes start-up and probing clang.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

FILES_PER_DIRECTORY = 50
WARNINGS = "-Wall -Wextra -Werror -Wno-unused-parameter -Wno-maybe-uninitialized -Wlogical-op"

CommandGenerator = Callable[[Path, int], tuple[str, str]]
"""Returns the source and the command line of the Nth entry of a database."""


def cmake_command(root: Path, number: int) -> tuple[str, str]:
    """The files of a target share their flags, and every tenth target is CUDA."""
    target = number // FILES_PER_DIRECTORY
    is_cuda = target % 10 == 9
    source = f"{root}/module{target}/file{number}.{'cu' if is_cuda else 'cpp'}"
    output = f"module{target}/CMakeFiles/module{target}.dir/file{number}.o"
    macros = " ".join(f"-DWITH_FEATURE_{each}=1" for each in range(15))
    directories = " ".join(f"-I{root}/third_party/library{each}/include" for each in range(12))
    shared = f'{macros} -DMODULE=\\"module{target}\\" -I{root}/module{target} {directories} -O2 -g'
    if is_cuda:
        start = f"nvcc -forward-unknown-to-host-compiler {shared} -Xcompiler=-fPIC,-Wall -x cu"
        start += ' "--generate-code=arch=compute_80,code=[compute_80,sm_80]" --extended-lambda'
    else:
        start = f"/usr/bin/c++ {shared} -fPIC -fno-omit-frame-pointer {WARNINGS}"
    return source, f"{start} -std=c++17 -MD -MT {output} -MF {output}.d -o {output} -c {source}"


def kernel_command(root: Path, number: int) -> tuple[str, str]:
    """No two files have the same flags, as in Linux's build."""
    stem = f"module{number // FILES_PER_DIRECTORY}/file{number}"
    directories = " ".join(f"-I../arch/part{each}/include" for each in range(12))
    flags = "-fno-common -fshort-wchar -mno-sse -mno-red-zone -fconserve-stack -mcmodel=kernel"
    names = f"-DKBUILD_BASENAME='\"file{number}\"' -DKBUILD_MODFILE='\"{stem}\"'"
    return f"{root}/{stem}.c", (
        f"ccache gcc -Wp,-MMD,{stem}.o.d -nostdinc {directories} -D__KERNEL__ {WARNINGS} {flags}"
        f" -std=gnu11 -O2 {names} -c -o {stem}.o ../{stem}.c"
    )


def write_checkout(root: Path, command: CommandGenerator, size: int) -> Path:
    (root / "build").mkdir()
    database = root / "build/raw.json"
    with database.open("w") as output:
        for number in range(size):
            source, line = command(root, number)
            Path(source).parent.mkdir(exist_ok=True)
            Path(source).touch()
            entry = {"directory": f"{root}/build", "command": line, "file": source}
            output.write(("," if number else "[") + json.dumps(entry, indent=2))
        output.write("]")
    return database


def measure(command: CommandGenerator, size: int) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch).resolve()
        database = write_checkout(root, command, size)
        arguments = ["build", str(root), "--from", str(database), "--no-index", "--no-infer"]
        start = time.monotonic()
        process = subprocess.Popen(
            [sys.executable, "-m", "cindex", *arguments],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        if status:
            sys.exit(f"cindex {' '.join(arguments)} failed")
        with (root / "compile_commands.json").open("rb") as written:
            entries = sum(line.startswith(b"{") for line in written)
        if entries != size:
            sys.exit(f"{entries} of {size} entries were written")
        peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return (
            f"{size:>8,} {database.stat().st_size / 2**20:>9.0f} {seconds:>7.1f}"
            f" {usage.ru_utime + usage.ru_stime:>6.1f} {seconds / size * 1e6:>9.0f} {peak:>8.0f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[25_000, 50_000, 100_000])
    sizes = parser.parse_args().sizes
    print("shape   entries  input MB  wall s  CPU s  µs/entry  peak MB")
    for shape, command in (("cmake", cmake_command), ("kernel", kernel_command)):
        for size in sizes:
            print(f"{shape:<7}{measure(command, size)}", flush=True)


if __name__ == "__main__":
    main()
