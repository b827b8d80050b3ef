"""A small confounded cohort, and ways to see what the audit makes of it."""

import numpy as np
import pandas as pd

from forecause_core.study.checks.selection import OpenQuestions
from forecause_core.study.questions import with_answers
from forecause_core.study.setup import prepare_study

ROWS = 2000
HEALTH = ["Poor", "Fair", "Good, mostly", "Excellent"]


def cohort(seed=0, rows=ROWS, slope=1.0):
    random = np.random.default_rng(seed)
    age = random.normal(size=rows)
    t, y = (slope * age + random.logistic(size=rows) > cut for cut in (0, 0.5))
    return pd.DataFrame({"t": t.astype(int), "y": y.astype(int), "age": 60 + 10 * age})


def noise(seed=1):
    return np.random.default_rng(seed).random(ROWS)


def survey():
    """Ten strata, each with PSUs numbered 1 and 2."""
    place = np.arange(ROWS) % 20
    return cohort().assign(wt=500 + 2000 * noise(), stratum=place // 2, psu=place % 2 + 1)


def followed(rows=600):
    """Each row's "days" end in censoring, relapse or death, whichever comes first."""
    times = np.random.default_rng(2).exponential([900, 600, 1500], (rows, 3))
    endings = np.array(["censored", "relapse", "died"])[times.argmin(axis=1)]
    return cohort(rows=rows).assign(y=endings, days=np.ceil(times.min(axis=1)))


def rated():
    return cohort(rows=600).assign(y=np.random.default_rng(2).choice(HEALTH, 600))


def left_out(study):
    return {finding.column: finding.reason for finding in study.audit.columns_left_out}


def questions(frame, treatment="t", outcome="y", **set_up):
    try:
        prepare_study(frame, treatment, outcome, **set_up)
    except OpenQuestions as stopped:
        return stopped.questions
    return ()


def asked(*args, **set_up):
    """The columns of each question."""
    return [question.columns for question in questions(*args, **set_up)]


def answered(frame, treatment="t", outcome="y", **set_up):
    """The study after the first answer to every question."""
    for _ in range(4):
        open_ones = questions(frame, treatment, outcome, **set_up)
        set_up = with_answers(set_up, [question.answers[0] for question in open_ones])
        if not open_ones:
            break
    return prepare_study(frame, treatment, outcome, **set_up)
