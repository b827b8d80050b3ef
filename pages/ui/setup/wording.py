"""The core's messages name keywords and flags. On the page they name the page's controls."""

import re

READING_CONTROLS = {
    "sheet": "Sheet",
    "delimiter": "Delimiter",
    "header_row": "Header row",
    "decimal": "Decimal mark",
    "day_first": "Dates",
    "encoding": "Encoding",
    "keep_case": "Upper and lower case",
    "missing": "Other values that mean missing",
}
CORRECTIONS = "Correct how the file is read"
_CONTROLS = {name: f'"{label}", under "{CORRECTIONS}"' for name, label in READING_CONTROLS.items()}
_CONTROLS["time"] = 'set its Role to "Follow-up time"'
_REMEDIES = {
    "mark the column as categories": 'set its Type to "category"',
    "mark it as a quantity": 'set its Type to "number"',
    "leave the column out": 'set its Role to "Left out"',
}
# "(the sheet option picks one)", "(the header_row option; --header-row)" and the like.
_HINT = re.compile(r" \(the (\w+) option[^()]*\)")


def for_the_page(message: object) -> str:
    """A hint about a keyword with no control of its own here is left out."""

    def control(hint: re.Match[str]) -> str:
        name = _CONTROLS.get(hint[1])
        return f" ({name})" if name else ""

    words = _HINT.sub(control, str(message))
    for remedy, with_control in _REMEDIES.items():
        words = words.replace(remedy, with_control)
    return words
