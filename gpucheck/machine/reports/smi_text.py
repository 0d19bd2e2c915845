"""Reads what nvidia-smi prints: its table, `-q` with or without `-x`, `--version`, `-L`, and its failures."""

import re
from collections.abc import Iterator
from itertools import pairwise

from gpucheck.data import cuda
from gpucheck.machine.reports.cards import driver_in, lists_of_cards, nvidia_card, os_of_driver
from gpucheck.machine.reports.told import Told
from gpucheck.model.machine import Os
from gpucheck.text import clip

_START = re.compile(r"NVIDIA-SMI (?:version ?: )?(\d[\d.]*)|NVSMI LOG|<nvidia_smi_log>")
_DRIVER = re.compile(r"(?:Driver Version|KMD Version|DRIVER version|KMD version) ?: ?(\d\S*)")
_CUDA = re.compile(r"CUDA (?:UMD )?[Vv]ersion ?: ?([1-9]\d?\.\d)\b")
_CUDA_WITHIN = 200  # characters of the driver's version. Further on, it is somebody's toolkit.
# The list of processes has a number or `N/A` where a card has its name.
_ROW = re.compile(
    r"(?:\||^) ?\d{1,2} (?!N/A)([A-Za-z][^|\n]{0,60}?) ?(?<![A-Za-z])(On|Off|N/A|WDDM|TCC|MCDM) ?(?:\||$)", re.MULTILINE
)
_PRODUCT = re.compile(r"Product Name ?: ([^\n]{1,80})")
_XML_LABELS = {
    "driver_version": "Driver Version",
    "cuda_version": "CUDA Version",
    "attached_gpus": "Attached GPUs",
    "product_name": "Product Name",
}
_XML_FIELD = re.compile(rf"<({'|'.join(_XML_LABELS)})>([^<>\n]{{1,80}})</\1>")
_L4T = re.compile(r"\bR(\d\d) \(release\), REVISION: (\d+\.\d+)")
_VERSION_MISMATCH = 803
_NO_ANSWER = re.compile(
    r"Failed to initialize NVML: (?!Driver/library)([\w ]{1,60})|Unable to determine the device handle"
)


def without_xml(text: str) -> str:
    """Return the text with the output of `-q -x` labelled as that of `-q` is."""
    return _XML_FIELD.sub(lambda field: f"{_XML_LABELS[field[1]]}: {field[2]}\n", text)


def read(text: str) -> Iterator[Told]:
    """Yield what each run of nvidia-smi in the text tells."""
    starts = [match.start() for match in _START.finditer(text)]
    for start, end in pairwise([0, *starts, len(text)]):
        if told := _table_or_query(text[start:end], start):
            yield told
    yield from (Told(position, gpus=cards) for position, cards in lists_of_cards(text))
    yield from _failures(text)
    if release := _L4T.search(text):
        yield Told(release.start(), os="linux", cpu="aarch64", jetson=f"{release[1]}.{release[2]}")


def _table_or_query(text: str, position: int) -> Told | None:
    start = _START.match(text)
    tool = start[1] if start else None  # nvidia-smi's own version
    rows = [row for row in _ROW.finditer(text) if "|" in row[0]]
    names = [row[1] for row in rows] or (_PRODUCT.findall(text) if "Attached GPUs" in text else [])
    versions = _versions(text, position, tool, has_heading=bool(start))
    driver = versions.driver
    if not (driver or names):
        return None
    os = _os(text, [row[2] for row in rows], driver)
    # Under WSL the tool is Linux's, and the driver is Windows' with its two numbers.
    is_wsl = os == "linux" and bool(tool and driver and tool != driver and driver.count(".") == 1)
    return versions._replace(os=os, wsl=is_wsl or None, gpus=tuple(map(nvidia_card, names)) or None)


def _versions(text: str, position: int, tool: str | None, *, has_heading: bool) -> Told:
    """Return the driver's version and its CUDA. Text without nvidia-smi's heading is placed where it names them."""
    stated = _DRIVER.search(text)
    if stated is None:
        return Told(position)
    # The text may end in the middle of the number.
    driver = driver_in(tool if tool and tool.startswith(stated[1]) else stated[1])
    found = _CUDA.search(text, stated.end(), stated.end() + _CUDA_WITHIN)
    is_drivers = found and (has_heading or "Attached GPUs" in text or "\n" not in text[stated.end() : found.start()])
    return Told(
        position if has_heading else position + stated.start(),
        driver=driver,
        cuda=found[1] if found and is_drivers else None,
        remarks=() if driver else (f"gpucheck does not know the driver {clip(stated[1], 20)}.",),
    )


def _os(text: str, modes: list[str], driver: str | None) -> Os | None:
    """The table has a driver model on Windows, where it has a persistence mode on Linux."""
    if re.search(r"Name (TCC/WDDM|Driver-Model)", text) or {"WDDM", "TCC", "MCDM"}.intersection(modes):
        return "windows"
    return "linux" if "Persistence-M" in text or modes else os_of_driver(driver)


def _failures(text: str) -> Iterator[Told]:
    if match := re.search(r"Driver/library version mismatch", text):
        yield Told(match.start(), fault=cuda.error_text(_VERSION_MISMATCH))
    if match := re.search(r"couldn.t\scommunicate\swith\s(the\s)?NVIDIA\sdriver", text):
        yield Told(match.start(), fault="nvidia-smi cannot reach it")
    if match := re.search(r"No devices were found", text):
        yield Told(match.start(), gpus=(), remarks=("nvidia-smi found no GPU there.",))
    if match := _NO_ANSWER.search(text):
        yield Told(match.start(), remarks=(f'nvidia-smi failed there with "{match[0].strip()}".',))
