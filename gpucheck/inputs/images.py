"""Begins a session in a base image."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from gpucheck.inputs import system_pythons
from gpucheck.inputs.context import ReadContext
from gpucheck.inputs.shell.call import UnknownWord
from gpucheck.inputs.shell.files import Files, Unseen
from gpucheck.inputs.shell.session import Session
from gpucheck.machine.values import is_python_version
from gpucheck.model.line import Line
from gpucheck.model.listed import HasListed
from gpucheck.model.plan import PipInstall
from gpucheck.model.sequence import Action, RunInstaller
from gpucheck.model.sources import Sources
from gpucheck.model.systems.image import ROOT_HOME, Image
from gpucheck.model.systems.image_families import describe
from gpucheck.model.systems.image_families.gpu import CONSTRAINTS
from gpucheck.model.systems.image_families.plain import unknown
from gpucheck.model.systems.image_reference import Reference
from gpucheck.model.systems.system import StartImage
from gpucheck.model.systems.system_contents import contents


def start(reference: str, line: Line, stage: str, context: ReadContext, *, platform: str | None = None) -> Session:
    """`platform` is that of `FROM --platform`."""
    if isinstance(reference, UnknownWord):
        image = replace(unknown(Reference.parse(reference)), reference=str(reference))
    else:
        image = describe(reference, platform)
    image = _with_given_python(image, context.request.python)
    unknown_values = {name: UnknownWord(f"${name}") for name in image.unknown_variables}
    session = Session(
        context=context,
        files=Files(is_host=False),
        folder=PurePosixPath(image.folder),
        variables={"HOME": ROOT_HOME, **dict(image.variables), **unknown_values},
        has_unseen_variables=image.has_other_variables,
        image=image,
    )
    session.actions.append(StartImage(line, stage, image))
    if session.variables.get("PIP_CONSTRAINT") == CONSTRAINTS:
        session.files.place(PurePosixPath(CONSTRAINTS), Unseen("it is a file of the base image"))
    if image.python:
        key = system_pythons.add_of_image(image.python, session, line)
        if image.python.packages:
            nowhere = Sources(no_index=True)
            session.actions.append(RunInstaller(line, key, (HasListed(image.python.packages, nowhere),), nowhere))
    if image.packages:
        system_pythons.add_of_packages(contents(image, ()).packages, session, line)
    return session


def with_sources_in_use(actions: list[Action]) -> Iterator[Action]:
    """The wheels of an image's packages are looked for where its next pip command looks, and on no other host."""
    for index, action in enumerate(actions):
        if isinstance(action, RunInstaller) and action.steps and isinstance(step := action.steps[0], HasListed):
            later = (one for one in actions[index + 1 :] if isinstance(one, RunInstaller))
            used = (one.sources for one in later if any(isinstance(its, PipInstall) for its in one.steps))
            sources = next(used, step.sources)
            action = action._replace(steps=(step._replace(sources=sources),), sources=sources)
        yield action


def _with_given_python(image: Image, given: str | None) -> Image:
    """`--python` settles only what the image's name leaves open."""
    if image.python and image.python.is_assumed and given and is_python_version(given):
        return replace(image, python=image.python._replace(version=given, is_assumed=False))
    return image
