import doctest
import re

import pytest

from tests.browser import ROOT

NUMBER = r"\d+\.\d+"


class NearEnough(doctest.OutputChecker):
    """Another processor rounds differently and so draws another chain: allow one in 0.01."""

    def check_output(self, want, got, optionflags):
        wanted, found = ([float(x) for x in re.findall(NUMBER, text)] for text in (want, got))
        same_words = re.sub(NUMBER, "", want) == re.sub(NUMBER, "", got)
        return same_words and found == pytest.approx(wanted, abs=0.011)


def test_the_worked_example_prints_what_the_readme_says():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    example = doctest.DocTestParser().get_doctest(text, {}, "README", "README.md", 0)
    outcome = doctest.DocTestRunner(NearEnough()).run(example)
    assert outcome.attempted >= 6
    assert outcome.failed == 0
