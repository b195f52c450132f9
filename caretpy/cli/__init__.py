"""The ``caretpy`` command. The library is imported only once a command has been chosen."""

import os
import sys
import warnings
from _thread import interrupt_main
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from threading import Timer

from caretpy.cli.messages import print_error, print_warning
from caretpy.cli.options import build_parser

EXIT_ERROR, EXIT_INTERRUPTED, EXIT_BROKEN_PIPE = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or the process's own, and return its exit code."""
    warnings.filterwarnings("ignore", module="joblib")  # it counts the jobs that Ctrl-C abandons
    try:
        with _reraise_dropped_interrupts():
            exit_code = _run_command(argv)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes on exit
        return EXIT_BROKEN_PIPE
    except (ImportError, MemoryError, OSError, RuntimeError, TypeError, ValueError) as error:
        print_error(error)
        return EXIT_ERROR
    return exit_code


@contextmanager
def _reraise_dropped_interrupts() -> Iterator[None]:
    """Raise `KeyboardInterrupt` again after 50 ms if Python discards it in a finalizer."""
    previous_hook = sys.unraisablehook

    def handle_unraisable(unraisable: sys.UnraisableHookArgs) -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            Timer(0.05, interrupt_main).start()
        else:
            previous_hook(unraisable)

    sys.unraisablehook = handle_unraisable
    try:
        yield
    finally:
        sys.unraisablehook = previous_hook


def _run_command(argv: Sequence[str] | None) -> int:
    try:
        options = build_parser().parse_args(argv)
    except SystemExit:  # after --help or --version; an invalid option raises ValueError
        return 0
    from caretpy.cli.commands import COMMANDS

    with warnings.catch_warnings():
        warnings.showwarning = print_warning
        return COMMANDS[options.command](options)
