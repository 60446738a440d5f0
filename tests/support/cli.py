"""Runs `fieldside` commands in tests."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FIELDSIDE = [sys.executable, "-m", "fieldside.tools.cli"]

# Each command gets a real process, forked from one that has done the slow imports.
_FORK_CONTEXT = multiprocessing.get_context("forkserver")
_FORK_CONTEXT.set_forkserver_preload(["support.forkserver_preload"])


def _run_main(directory, arguments, streams, environment):
    from fieldside.tools.cli import main

    os.chdir(directory)
    os.environ.update(environment)
    for descriptor, path in enumerate(streams, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv[1:] = arguments
    main()


def run_fieldside(directory, line, *extra_arguments, check=False):
    """Run the command `line` in `directory`, and return its exit code and output."""
    arguments = [*line.split(), *map(str, extra_arguments)]
    with tempfile.TemporaryDirectory() as output_directory:
        streams = [Path(output_directory, "out"), Path(output_directory, "err")]
        process = _FORK_CONTEXT.Process(
            target=_run_main, args=(directory, arguments, streams, dict(os.environ))
        )
        process.start()
        process.join(240)
        process.kill()
        process.join()
        outputs = [path.read_text("utf-8") for path in streams]
    assert not (check and process.exitcode), outputs[1]
    return subprocess.CompletedProcess(arguments, process.exitcode, *outputs)


def assert_rejected(result, cause):
    """Assert that the command failed with a single line of error that contains `cause`."""
    assert result.returncode != 0
    assert result.stderr.count("\n") == 1, result.stderr
    assert cause in result.stderr
