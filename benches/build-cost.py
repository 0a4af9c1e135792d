#!/usr/bin/env python3
"""Prints the clean build time and the dependency count of hookseal's crates and of their peers.

    benches/build-cost.py [--count-only] [FILTER]

Each row is an empty library that depends on just those crates, built in the default (debug)
profile in a folder of its own. Downloads come first and are not timed.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

ROOT: Path = Path(__file__).resolve().parent.parent
AXUM: str = 'axum = "0.8"'


def ours(name: str) -> str:
    return f"{name} = {{ path = '{ROOT / 'crates' / name}' }}"


def webhook_verify(feature: str) -> str:
    return f'webhook-verify = {{ version = "=0.1.0", features = ["{feature}"] }}'


ROWS: dict[str, list[str]] = {
    "hookseal": [ours("hookseal")],
    "webhook-verify": [webhook_verify("http")],
    "standardwebhooks": ['standardwebhooks = "=1.0.1"'],
    "svix": ['svix = "=2.9.1"'],
    "hookseal-axum": [ours("hookseal-axum")],
    "axum alone": [AXUM],
    "axum, hookseal-axum": [AXUM, ours("hookseal-axum")],
    "axum, webhook-verify": [AXUM, webhook_verify("tower")],
    "axum, axum-standardwebhooks": [AXUM, 'axum-standardwebhooks = "=1.0.0"'],
}


def cargo(folder: Path, *arguments: str) -> str:
    # A shared target folder or a compiler cache would make the build less than clean.
    clean = {"CARGO_TARGET_DIR": str(folder / "target"), "RUSTC_WRAPPER": ""}
    return subprocess.run(
        ["cargo", "--quiet", *arguments],
        cwd=folder,
        env=os.environ | clean,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    ).stdout


def create(folder: Path, dependencies: list[str]) -> None:
    package = ["[package]", 'name = "probe"', 'edition = "2024"', "[workspace]", "[dependencies]"]
    (folder / "Cargo.toml").write_text("\n".join(package + dependencies))
    (folder / "src").mkdir()
    (folder / "src" / "lib.rs").touch()
    # Crates that the rows share get the same versions in each.
    shutil.copy(ROOT / "Cargo.lock", folder)
    cargo(folder, "fetch")


def count(folder: Path) -> int:
    """Every crate that is compiled, apart from the empty library."""
    tree = cargo(folder, "tree", "--edges", "normal,build", "--prefix", "none")
    return len({tuple(line.split()[:2]) for line in tree.splitlines()}) - 1


def build(folder: Path) -> tuple[float, float]:
    """Seconds on the clock, and seconds of CPU."""
    start, before = time.monotonic(), os.times()
    cargo(folder, "build", "--offline")
    elapsed, after = time.monotonic() - start, os.times()
    user = after.children_user - before.children_user
    return elapsed, user + after.children_system - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--count-only", action="store_true", help="build nothing")
    parser.add_argument("filter", nargs="?", default="", help="part of a row's name")
    options = parser.parse_args()

    print("| dependencies | crates | clean build | CPU time |\n| --- | --: | --: | --: |")
    for name, dependencies in ROWS.items():
        if options.filter not in name:
            continue
        with tempfile.TemporaryDirectory() as path:
            folder = Path(path)
            create(folder, dependencies)
            times = ["", ""] if options.count_only else [f"{it:.1f} s" for it in build(folder)]
            print(f"| {name} | {count(folder)} | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    main()
