"""Fills in the options that `[tool.gpucheck]` of pyproject.toml sets."""

import click

from gpucheck.config import defaults
from gpucheck.errors import InputError


def apply(context: click.Context) -> None:
    """Fill in what the command line leaves out from `[tool.gpucheck]`, whose `ignore` adds to the command line's."""
    options = {option.name: option for option in context.command.params if option.name}
    path, values = defaults.load({name: _kind(option) for name, option in options.items()})
    for name, option in options.items():
        if name in values and _takes_default(context, name):
            try:
                value = option.type_cast_value(context, values[name])
            except click.BadParameter as error:
                raise InputError(f"{path}: [tool.gpucheck] {name}: {error.message}") from None
            context.params[name] = (*value, *context.params[name]) if name == "ignore" else value
    if context.params["matrix"]:
        from gpucheck.matrix.defaults import settled

        unset = click.core.ParameterSource.DEFAULT
        context.params.update(
            settled(context.params, {name for name in options if context.get_parameter_source(name) is not unset})
        )


def _kind(option: click.Parameter) -> type:
    """The type that an option has in `[tool.gpucheck]`."""
    if option.multiple:
        return list
    return bool if isinstance(option, click.Option) and option.is_flag else str


def _takes_default(context: click.Context, name: str) -> bool:
    """Whether the command line leaves room for this option's default."""
    given = context.params
    if name == "ignore":
        return True
    if name == "requirement" and (given["targets"] or given["installed"] or given["metadata"]):
        return False
    if name == "machine" and given["show_machine"]:
        return False
    return context.get_parameter_source(name) is click.core.ParameterSource.DEFAULT
