"""Reads nvidia-smi, the route for when the driver's libraries cannot be called."""

import re
import shutil

from gpucheck.machine import process
from gpucheck.machine.host import Host
from gpucheck.machine.nvidia_driver import Answers, Device

_QUERY = ["--query-gpu=name,driver_version,compute_cap", "--format=csv,noheader"]
# A value that the card does not have is printed in brackets, as `[N/A]`.
_QUERY_ROW = re.compile(r"^([^,|\n]+), *(?:(\d{3}[\d.]*)|\[.*?\]), *(?:(\d+\.\d)|\[.*?\]) *\r?$", re.MULTILINE)
_BANNER_ROW = re.compile(r"^\| +\d+ {2}(\S.*?) +(?:On|Off|N/A|WDDM|TCC|MCDM) *\|", re.MULTILINE)
# What nvidia-smi prints in place of its table. Its exit status does not tell these apart on every driver.
_REFUSALS = {
    "version mismatch": Answers(version_mismatch=True),
    "No devices were found": Answers(listed=()),
    "couldn't communicate": Answers(no_module=True),
}


def ask(host: Host) -> Answers:
    """What nvidia-smi says; nothing, if there is none."""
    program = _find(host)
    banner = process.run([program], host.driver_timeout, host.env) if program else None
    if program is None or banner is None:
        return Answers()
    for words, refusal in _REFUSALS.items():
        if words in banner.output:
            return refusal
    answers = parse_banner(banner.output)
    if not banner.timed_out:
        answers = _with_query(answers, program, host)
    return answers._replace(smi_failed=answers.listed is None)


def parse_banner(text: str) -> Answers:
    """The driver, CUDA and cards in the table that nvidia-smi prints without arguments."""
    # The number after NVIDIA-SMI is the tool's, which under WSL is not the driver's.
    driver = re.search(r"(?:Driver|KMD) Version: *([\d.]+)", text)
    cuda = re.search(r"CUDA (?:UMD )?Version: *(\d+\.\d+)", text)
    names = _BANNER_ROW.findall(text.partition("Processes:")[0])
    return Answers(
        driver=driver[1] if driver else None,
        cuda=cuda[1] if cuda else None,
        listed=tuple(Device(name.removesuffix("...").strip()) for name in names) or None,
    )


def _with_query(answers: Answers, program: str, host: Host) -> Answers:
    """The answers with the cards of a CSV query, which has their whole names and their capabilities."""
    query = process.run([program, *_QUERY], host.driver_timeout, host.env)
    rows = _QUERY_ROW.findall(query.output) if query else []
    if not rows:
        return answers
    _, driver, _ = rows[0]
    listed = tuple(Device(name, capability) for name, _, capability in rows)
    return answers._replace(listed=listed, driver=answers.driver or driver or None)


def _find(host: Host) -> str | None:
    on_path = shutil.which("nvidia-smi", path=host.env.get("PATH", ""))
    return on_path or next(map(str, host.find("usr/lib/wsl/lib/nvidia-smi")), None)
