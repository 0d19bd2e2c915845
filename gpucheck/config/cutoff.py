"""The moment after which uploads are passed over: uv's `exclude-newer`, and pip's `uploaded-prior-to`."""

import re
from datetime import UTC, datetime, timedelta

from gpucheck.errors import InputError

_UNITS = {"w": "weeks", "d": "days", "h": "hours", "m": "minutes", "s": "seconds"}
_AMOUNT = re.compile(r"(\d{1,6}) *(w(?:eeks?|ks?)?|d(?:ays?)?|h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?)")


def parse(setting: str, value: object, *, includes_the_day: bool) -> datetime | None:
    """Return the moment that is given as a time, a date or an age such as `7 days` or `P7D`; None if it is off."""
    text = str(value).strip().lower()
    if text == "false":
        return None
    amounts = _AMOUNT.findall(text)
    try:
        if amounts and re.fullmatch(r"p?[t, ]*(ago)?", _AMOUNT.sub("", text)):
            spans = (timedelta(**{_UNITS[unit[0]]: int(count)}) for count, unit in amounts)
            return datetime.now(UTC) - sum(spans, timedelta())
        moment = datetime.fromisoformat(text.upper()).astimezone()
        is_whole_day = includes_the_day and ":" not in text
        return moment + timedelta(days=1) if is_whole_day else moment
    except (ValueError, OverflowError, OSError):
        raise InputError(f"{setting} is {value}; expected a date, a time or an age such as P7D") from None
