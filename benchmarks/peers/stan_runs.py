"""Running CmdStan, and rstan with bridgesampling. As a program, it compiles their models."""

import hashlib
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.peers.problems import (
    CHAINS,
    CORES,
    TOOLS,
    Array,
    Problem,
    Sample,
    Unavailable,
    salvage,
)

HERE = Path(__file__).parent
FLAGS = ["STAN_CPP_OPTIMS=true", "STAN_NO_RANGE_CHECKS=true", "STANCFLAGS=--O1"]


def _within(environment: str, *command: object) -> str:
    """The output of a command in one of the conda environments."""
    if not (TOOLS / environment / "conda-meta").exists():
        raise Unavailable("not installed: run benchmarks/peers/install.sh")
    activate = ["micromamba", "run", "--prefix", TOOLS / environment]
    done = subprocess.run([*activate, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def versions() -> list[str]:
    """The installed version of each peer from conda-forge."""
    found = []
    for name in "cmdstan", "r-rstan", "r-bridgesampling":
        records = [json.loads(p.read_text()) for p in TOOLS.glob(f"*/conda-meta/{name}-[0-9]*")]
        found.append(f"{name} {records[0]['version'] if records else 'not installed'}")
    return found


def _source(model: str) -> Path:
    """A copy of the program in a folder named for its text, so that an edit recompiles it."""
    text = (HERE / "stan" / f"{model}.stan").read_bytes()
    copy = TOOLS / "stan" / hashlib.sha256(text).hexdigest()[:12] / f"{model}.stan"
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(text)
    return copy


def executable(model: str) -> Path:
    if not (program := _source(model).with_suffix("")).exists():
        _within("cmdstan", "make", "-C", TOOLS / "cmdstan/bin/cmdstan", *FLAGS, program)
    return program


def _bridge_command() -> list[object]:
    source = _source("marginal")
    command: list[object] = ["Rscript", HERE / "bridge.R", source, source.with_suffix(".compiled")]
    if not source.with_suffix(".compiled").exists():
        _within("r", *command)
    return command


def _write(path: Path, values: dict[str, Any]) -> Path:
    path.write_text(json.dumps(values, default=np.ndarray.tolist))
    return path


def _read(path: Path) -> tuple[Array, int]:
    """One chain's theta and its divergences. A cap can leave the last line unfinished."""
    text = path.read_text() if path.exists() else ""
    lines = [line.split(",") for line in text.split("\n")[:-1] if not line.startswith("#")]
    if len(lines) < 2:
        return np.empty(0), 0
    names, values = lines[0], np.array(lines[1:], dtype=float)
    cells = {tuple(map(int, n.split(".")[1:])): i for i, n in enumerate(names) if "theta." in n}
    columns = [cells[cell] for cell in sorted(cells)]
    return values[:, columns], int(values[:, names.index("divergent__")].sum())


def sample(problem: Problem, metric: str, warmup: int, draws: int, seed: int, cap: float) -> Sample:
    """Time the chains as processes, two at a time. Reading their files is not timed."""
    program, data = executable(problem.model), problem.data()
    with TemporaryDirectory() as name:
        folder = Path(name)
        start = _write(folder / "start.json", {"u": data["start"]}) if "start" in data else 0.5
        command = [
            program,
            *f"sample num_samples={draws} num_warmup={warmup}".split(),
            *f"algorithm=hmc metric={metric} random seed={seed} init={start}".split(),
            *["data", f"file={_write(folder / 'data.json', data)}"],
        ]

        def chain(i: int) -> None:
            own = [f"id={i + 1}", "output", "refresh=0", "sig_figs=6", f"file={folder}/{i}.csv"]
            if (left := began + cap - time.perf_counter()) > 0:
                with suppress(subprocess.TimeoutExpired):
                    subprocess.run([*command, *own], capture_output=True, check=True, timeout=left)

        began = time.perf_counter()
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(chain, range(CHAINS)))
        seconds = time.perf_counter() - began
        chains = [_read(folder / f"{i}.csv") for i in range(CHAINS)]
    return salvage([c[0] for c in chains], seconds, sum(c[1] for c in chains), seconds >= cap)


def bridge(problem: Problem, mcse: float, repeats: int, seed: int) -> list[dict[str, float]]:
    """The seconds, draws, log_bf01 and mcse of each run, timed inside a warm R process."""
    models = {"null": problem.homogeneous_data(), "full": problem.data()}
    job = {"chains": CHAINS, "warmup": 200, "mcse": mcse, "repeats": repeats, "seed": seed}
    with TemporaryDirectory() as folder:
        printed = _within("r", *_bridge_command(), _write(Path(folder, "job.json"), job | models))
    return list(json.loads(printed.strip().splitlines()[-1]))


if __name__ == "__main__":
    with suppress(Unavailable):
        for model in "marginal", "mar", "informative":
            print("Compiled", executable(model), flush=True)
    with suppress(Unavailable):
        print("Compiled", _bridge_command()[-1])
