"""Prints facts about the interpreter that runs it, as a Python literal.

It runs in the target interpreter, from Python 2.7 up, with the standard library alone and under -S, so that
no .pth file or sitecustomize of the environment is executed. Importing `json` and `platform` would double
its time.
"""

import sys

sys.path[:] = [entry for entry in sys.path if entry]  # Modules in the working folder must not shadow these.

import os  # noqa: E402
import struct  # noqa: E402
import sysconfig  # noqa: E402

executable = os.path.abspath(sys.executable)
base_prefix = getattr(sys, "base_prefix", sys.prefix)
prefix, sees_base = sys.prefix, True
for folder in (os.path.dirname(executable), os.path.dirname(os.path.dirname(executable))):
    if os.path.isfile(os.path.join(folder, "pyvenv.cfg")):
        settings = open(os.path.join(folder, "pyvenv.cfg"), "rb").read().lower().replace(b" ", b"")
        prefix, sees_base = folder, b"include-system-site-packages=true" in settings

if sys.version_info[0] >= 3:
    import site

    is_venv = prefix != base_prefix
    sys.prefix = prefix  # Debian's site module looks at this to tell an environment from the system.
    sites = site.getsitepackages([prefix]) if is_venv else []
    sys.prefix = base_prefix
    if sees_base:
        sites += [] if os.environ.get("PYTHONNOUSERSITE") else [site.getusersitepackages()]
        sites += site.getsitepackages([base_prefix])
else:
    sites = [sysconfig.get_path(name).decode("utf-8", "replace") for name in ("purelib", "platlib")]
    prefix = prefix.decode("utf-8", "replace")

try:
    glibc = os.confstr(2) if sys.platform.startswith("linux") else None  # CS_GNU_LIBC_VERSION, unnamed in 2.7
except (AttributeError, OSError, ValueError):
    glibc = None

if sys.platform.startswith("linux"):
    (system, _, release, version, cpu), macos = os.uname(), ""
else:
    import platform

    (system, _, release, version, cpu), macos = tuple(platform.uname())[:5], platform.mac_ver()[0]

own = getattr(sys, "implementation", None)
name_before_3_3 = "pypy" if "PyPy" in sys.version else "cpython"
names = ("SOABI", "EXT_SUFFIX", "Py_DEBUG", "Py_GIL_DISABLED", "WITH_PYMALLOC", "LIBDIR")
facts = {
    "prefix": prefix,
    "sites": sites,
    "implementation": own.name if own else name_before_3_3,
    "version": list(sys.version_info[:3]),
    "config": dict((name, sysconfig.get_config_var(name)) for name in names),  # noqa: C402
    "wide_unicode": sys.maxunicode > 0xFFFF,
    "bits": struct.calcsize("P") * 8,
    "platform": sysconfig.get_platform(),
    "glibc": glibc,
    "macos": macos,
    "markers": {
        "implementation_version": "%d.%d.%d" % tuple(own.version[:3]) if own else "0",
        "os_name": os.name,
        "platform_machine": cpu,
        "platform_release": release,
        "platform_system": system,
        "platform_version": version,
        "sys_platform": sys.platform,
    },
}
sys.stdout.write("\n" + (ascii(facts) if own else repr(facts)) + "\n")
