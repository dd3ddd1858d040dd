"""Messages and progress bars. Users' text is printed as it is, never as markup."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, NoReturn

import typer

from napari_aam.engine.errors import AamError, warnings_to
from napari_aam.engine.progress import Progress, silent

if TYPE_CHECKING:
    from napari_aam.batch.output import Summary


def say(text: object, *, aside: bool = False) -> None:
    """Print an outcome, or with `aside` a remark that does not belong in a redirected output."""
    stream = sys.stderr if aside else sys.stdout
    printable = "".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in str(text))
    encoding = stream.encoding or "utf-8"
    print(printable.encode(encoding, "replace").decode(encoding), file=stream)


def warn(text: object) -> None:
    say(f"Warning: {text}", aside=True)


def exit_with(summary: "Summary") -> NoReturn:
    """Print a batch's outcome. The exit status is 1 if any image failed."""
    for note in summary.notes:
        warn(note)
    for image, message in summary.errors:
        say(f"Error: {image}: {message}", aside=True)
    say(summary)
    raise typer.Exit(1 if summary.errors else 0)


@contextmanager
def working(if_interrupted: str = "", bar: bool = True) -> Iterator[Progress]:
    """Show a progress bar on a terminal, and turn a failure into one line and an exit status."""
    try:
        shown = _progress_bar() if bar and sys.stderr.isatty() else nullcontext(silent)
        with warnings_to(warn), shown as progress:
            yield progress
    except (AamError, OSError, MemoryError) as error:
        say(f"Error: {' '.join(str(error).splitlines()) or 'out of memory.'}", aside=True)
        raise typer.Exit(1) from None
    except KeyboardInterrupt:
        say(f"Stopped. {if_interrupted}", aside=True)
        raise typer.Exit(130) from None


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    from rich import progress as bars
    from rich.console import Console

    columns = bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn()
    title = bars.TextColumn("{task.description}", markup=False)
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with bars.Progress(title, *columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda done, total, activity: bar.update(
            task, completed=done, total=total or 1, description=activity
        )
