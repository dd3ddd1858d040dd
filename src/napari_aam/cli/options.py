"""Command-line options made from the pydantic settings."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer

from napari_aam.engine.settings import SearchSettings, Settings, TrainSettings

_Command = TypeVar("_Command", bound=Callable[..., None])
_REPEATED = {"channels": list[int]}  # typer takes any number of values only as a repeated option
_PANELS = {TrainSettings: "Training", SearchSettings: "Search"}


def with_settings(*kinds: type[Settings]) -> Callable[[_Command], _Command]:
    """Give a command an option for each setting. They arrive in its `**options`, None unless given."""

    def decorate(command: _Command) -> _Command:
        signature = inspect.signature(command)
        parameters = {name: each for name, each in signature.parameters.items() if name != "options"}
        for kind in kinds:
            for name, field in kind.model_fields.items():
                option = typer.Option(
                    help=field.description,
                    show_default=field.default is not None and str(field.default),
                    rich_help_panel=_PANELS[kind],
                )
                annotation: Any = Annotated[_REPEATED.get(name, field.annotation) | None, option]  # type: ignore[operator]
                keyword = inspect.Parameter(
                    name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
                )
                parameters.setdefault(name, keyword)
        command.__signature__ = signature.replace(parameters=list(parameters.values()))  # type: ignore[attr-defined]
        command.__annotations__ = {name: each.annotation for name, each in parameters.items()}
        return command

    return decorate


def given(options: dict[str, Any], kind: type[Settings]) -> dict[str, Any]:
    """The settings of one kind that the user named."""
    return {name: value for name, value in options.items() if name in kind.model_fields and value is not None}
