"""A finding as sentences that name their package: "It needs CUDA 13" becomes "torch 2.14.1 needs CUDA 13"."""

import re
from typing import NamedTuple

from gpucheck.model.finding import Code, Finding, Severity
from gpucheck.model.report import Result
from gpucheck.report import wording
from gpucheck.text import listed

# Up to the first full stop that is outside quotes, backticks and brackets, and ends no ellipsis.
_FIRST_SENTENCE = re.compile(r"""(?:"[^"]{0,300}"|`[^`]{0,300}`|\([^()]{0,300}\)|\.\.\.|[^.]|\.(?! |$))*+\.""")
_PRONOUN = re.compile(r"(?:It|This release|This wheel)(?= )|This(?= is )|(?P<possessive>Its)(?= )")
# "An optional part of it", "Most of its kernels"
_LATER_PRONOUN = re.compile(r"""(?:[^.:"`]|\.\d)*?(?:\b(?:of|at|has|solve|that|Building|If)|;) (?P<pronoun>its?)\b""")
_ADVICE = re.compile(r"(?:^|(?<=\. ))(?:Add|Check|Did you|Give|Import|Install|Name|On Debian|Pin|Put|Run|To supply) ")
# Any other word that starts a message is a name, and keeps its case.
_COMMON_WORD = re.compile(
    r"(?:An?|The|This|No|Nothing|Only|Every|Most|Some|Several|Optional|Hashes|Driver|Strict|Under|With|Without|If|For"
    r"|Building|Locked)(?= )"
)
_OF_THE_MACHINE = (Code.DRIVER_BROKEN, Code.DRIVER_MISMATCH)  # No package is to blame for these.
_MISFIT_CODES = (Code.PYTHON_VERSION, Code.PYTHON_ABI, Code.OS, Code.CPU_ARCH, Code.LIBC, Code.LEGACY_FORMAT)


class Told(NamedTuple):
    """A finding's first sentence, which can stand alone, and what else there is to say."""

    first: str
    rest: str

    @property
    def whole(self) -> str:
        return f"{self.first} {self.rest}".rstrip()


def told(finding: Finding, result: Result, *, with_evidence: bool = False, runs_on: bool = False) -> Told:
    """`runs_on` says that the first sentence follows a colon."""
    match = _FIRST_SENTENCE.match(finding.message)
    first = match[0] if match else finding.message
    later = finding.message.removeprefix(first).strip()
    # After advice, "the same goes for" would seem to be about that.
    at = advice.start() if (advice := _ADVICE.search(later)) else len(later)
    likewise = _likewise(finding, in_full=with_evidence)
    rest = [later[:at].strip(), likewise, later[at:], *_context(finding, result, with_evidence=with_evidence)]
    return Told(_with_subject(first, finding, result, runs_on=runs_on), " ".join(filter(None, rest)))


def _with_subject(sentence: str, finding: Finding, result: Result, *, runs_on: bool) -> str:
    is_note_on_package = finding.severity is Severity.NOTE and finding.package  # Its place would crowd out its words.
    place = "" if is_note_on_package else _place(finding, sentence)
    if finding.code in _OF_THE_MACHINE and not _PRONOUN.match(sentence):
        return _lowered(sentence) if runs_on else sentence
    if finding.package is None:
        return _with_aside(_lowered(sentence) if runs_on else sentence, place)
    via = "" if is_note_on_package else wording.via_text(finding, result)
    aside = ", ".join(filter(None, (via, place)))
    name = finding.package if is_note_on_package else wording.label_of(finding, result)
    if _is_named_in(sentence, finding.package) and not _PRONOUN.match(sentence):
        return _with_aside(_lowered(sentence) if runs_on else sentence, place)
    return about(name, aside, sentence, runs_on=runs_on)


def about(name: str, aside: str, text: str, *, runs_on: bool) -> str:
    """Text that speaks of "it", with a name in that place. `aside` goes in brackets."""
    subject = f"{name} ({aside})" if aside else name
    if pronoun := _PRONOUN.match(text):
        predicate = text[pronoun.end() :]
        return _with_aside(f"{name}'s{predicate}", aside) if pronoun["possessive"] else subject + predicate
    if later := _LATER_PRONOUN.match(text):
        is_possessive = later["pronoun"] == "its"
        start, end = later.span("pronoun")
        named = text[:start] + (f"{name}'s" if is_possessive else subject) + text[end:]
        return _with_aside(_lowered(named) if runs_on else named, aside if is_possessive else "")
    return f"{'for' if runs_on else 'For'} {subject}, {_lowered(text)}"


def _place(finding: Finding, sentence: str) -> str:
    place = wording.shown_place(finding.location)
    return "" if place is None or sentence.startswith(f"{place} ") else str(place)


def _with_aside(sentence: str, aside: str) -> str:
    return f"{sentence.removesuffix('.')} ({aside})." if aside else sentence


def _lowered(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:] if _COMMON_WORD.match(sentence) else sentence


def _is_named_in(sentence: str, name: str) -> bool:
    """A name such as `a` or `build` is also a word of ours, so it has to be where no article or noun would be."""
    return name != "a" and re.search(rf"(?<![\w.-])(?<![Tt]he ){re.escape(name)}(?![\w-])", sentence) is not None


def _context(finding: Finding, result: Result, *, with_evidence: bool) -> list[str]:
    package, evidence = result.install.get(finding.package or ""), list(finding.evidence)
    sentences = []
    file = package.artifact.name.text if package and package.artifact and not package.fits else None
    if file in evidence and finding.code in _MISFIT_CODES and not _is_of_named_file(finding):
        evidence.remove(file)
        sentences.append(f"The file that comes nearest is {file}.")
    if evidence and with_evidence:
        sentences.append(f"Evidence: {listed(evidence, 2)}.")
    return sentences


def _is_of_named_file(finding: Finding) -> bool:
    from gpucheck.model.problems.resolution import NoFileFits  # Most runs have no file that does not fit.

    return isinstance(finding.cause, NoFileFits) and finding.cause.is_named


def _likewise(finding: Finding, *, in_full: bool) -> str:
    if not finding.also or finding.code in _OF_THE_MACHINE:
        return ""
    return f"The same goes for {listed(finding.also, 40)}." if in_full else wording.same_goes_for(finding.also)
