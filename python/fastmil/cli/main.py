"""Runs a command, and turns its errors and warnings into single lines."""

import io
import json
import os
import re
import shlex
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import fields

from .._util.memory import memory_limit
from ..io import ReadOptions
from .parser import make_parser

_OPTIONS = "|".join(option.name for option in fields(ReadOptions) if option.metadata)
# As a message spells one: bag=, skip_unmatched=True, or before a quoted or numeric value.
_OPTION = re.compile(rf"(?<![\w'/-])(?P<name>{_OPTIONS}|times)=(True)?(?=(?P<value>['\d])?)")
SIGNALLED = 128  # a shell's exit status for a signal is this, plus its number
INTERRUPTED, PIPE_CLOSED = SIGNALLED + 2, SIGNALLED + 13


def main(argv: Sequence[str] | None = None) -> int:
    args = make_parser().parse_args(argv)
    args.line = shlex.join(["fastmil", *(sys.argv[1:] if argv is None else argv)])
    from ..base import ForeignBagsWarning
    from . import commands  # which takes a second to load, and --help needs none of

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    memory = getattr(args, "memory", None)
    try:
        with (
            _unwinding(),
            warnings.catch_warnings(),
            memory_limit(memory) if memory else nullcontext(),
        ):
            seen: set[str] = set()
            warnings.showwarning = lambda message, *_, **__: _say("warning", message, seen)
            result, text = getattr(commands, args.command)(args)
        print(json.dumps(result, indent=2) if args.json else text, flush=True)
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        _say("error", "interrupted", set())
        return INTERRUPTED
    except ForeignBagsWarning as warning:
        _say("error", f"{warning} To go on all the same, give --allow-foreign.", set())
        return 1
    except (ValueError, OSError, ImportError, MemoryError) as error:
        filename = getattr(error, "filename", None)
        message = f"{filename}: {getattr(error, 'strerror', '')}" if filename else error
        _say("error", str(message) or "out of memory", set())
        return 1
    return 0


@contextmanager
def _unwinding() -> Iterator[None]:
    """Make a request to terminate an exception, so that drafts are removed on the way out."""
    with ExitStack() as restore:
        for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
            number = getattr(signal, name, None)
            main_thread = threading.current_thread() is threading.main_thread()
            if number and main_thread and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda received, _: sys.exit(SIGNALLED + received))
                restore.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _say(kind: str, message: object, seen: set[str]) -> None:
    """Print a message once, with the library's options spelled as the command's flags."""
    text = " ".join(str(message).split()).replace('class_weight="balanced"', "--balanced")
    text = re.sub(r'task="(\w+)"', r"--task \1", text)
    text = text.replace('missing="skip"', "--missing skip").replace("Bags(weights=) or ", "")
    text = text.replace("n_repeats needs cv to be a number of folds", "--repeats needs --folds")
    text = text.replace("set bags.encoder = None", "give --same-encoder")
    text = _OPTION.sub(_as_flag, text)
    if text not in seen:
        seen.add(text)
        print(f"fastmil: {kind}: {text}", file=sys.stderr)


def _as_flag(option: re.Match[str]) -> str:
    flag = "--" + option["name"].replace("_", "-")
    return f"{flag} " if option["value"] else flag
