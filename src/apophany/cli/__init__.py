"""The `apophany` command. Each command's module imports its heavy libraries when it runs."""

import _thread
import atexit
import gc
import io
import sys
import threading
from typing import Annotated

import typer

from apophany import __version__
from apophany.cli import delusion, hallucination, participants, studies
from apophany.cli.common import note
from apophany.cli.jax_cache import cache_compiled_code
from apophany.errors import ApophanyError

_INTERRUPTED = 130

app = typer.Typer(
    help="Computational models of delusions and hallucinations. For research, not diagnosis.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (studies, delusion, hallucination, participants):
    app.add_typer(group.commands)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"apophany {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def _keep_interrupts(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a callback, as JAX's and Numba's do. Send it again."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(0.05, _thread.interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def main() -> None:
    """Run a command, and end any failure that a user can act on with one message."""
    sys.unraisablehook = _keep_interrupts
    # Importing the scientific stack makes a million lasting objects, which the collector would
    # search through many times, and again on exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    cache_compiled_code()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As standard error does: a pipe on Windows, or an ASCII locale, lacks most characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (ApophanyError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: There is not enough memory for this. Try a smaller input.")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            note("Interrupted. The files already written are whole; run and train resume.")
        raise
