"""A study's roles, rows and design as a reader would say them."""

from forecause_core.study.study import Study

POPULATIONS = {"all": "all rows", "treated": "the treated", "controls": "the controls"}
AMONG = {"all": "", "treated": " among the treated", "controls": " among the controls"}


def levels(study: Study) -> str:
    """Which level counts as treated and which as the event."""
    sentences = " ".join(
        f'{title}: {role.column} is "{role.active}" rather than "{role.reference}".'
        if role.active is not None
        else f"Outcome: {role.column}."
        for title, role in [("Treated", study.treatment), ("Event", study.outcome)]
    )
    if study.levels:
        sentences += f" Its levels rise from {study.levels[0]} to {study.levels[-1]}."
    return sentences + (f" Follow-up: {study.follow_up.column}." if study.follow_up else "")


def capitalised(words: str) -> str:
    """Unlike ``str.capitalize``, this leaves the user's names as they are."""
    return words[:1].upper() + words[1:]
