"""A process that answers each line of JSON with another."""

import json
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

Ask = Callable[..., Any]


@contextmanager
def child(*command: str) -> Iterator[Ask]:
    """Starts `command`, and gives a function that sends it keyword arguments as one object."""
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as process:

        def ask(**fields: object) -> Any:
            assert process.stdin and process.stdout
            print(json.dumps(fields), file=process.stdin, flush=True)
            if line := process.stdout.readline():
                return json.loads(line)
            raise RuntimeError(f"{command[0]} ended without an answer")

        yield ask
