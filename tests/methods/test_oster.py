import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forecause_core.methods.oster import oster
from forecause_core.methods.sample import Sample
from forecause_core.support.errors import ForecauseError


def printed(value, digits):
    """Equal to half of the last printed digit."""
    return pytest.approx(value, abs=0.5 * 10.0**-digits)


@pytest.fixture(scope="module")
def counties(frontier):
    return oster(frontier, ["statea"], resamples=0).moments


def test_published_moments(counties):
    assert tuple(vars(counties).values()) == printed(
        (1.925, 0.033, 2.055, 0.105, 101.739, 0.901, 0.882), 3
    )


def test_published_values_at_rmax_one(counties):
    effects = [counties.adjusted(delta, 1).effect for delta in (-1, 0.5, 0.9, 1)]
    assert effects == printed([0.70, 2.98, 3.92, 4.19], 2)
    assert counties.adjusted(1, 1).roots == printed((-46.17, 4.19), 2)
    assert (counties.delta_for(0, 1), counties.sign_change(1)) == printed((-1.704, 0.965), 3)


def test_root_choice(counties):
    three, one = counties.adjusted(0.99, 1), counties.adjusted(2, 1)
    assert three.roots[0] == printed(-570.853, 3)
    assert (*three.roots[1:], three.effect) == printed((-50.0387, 4.1657, 4.1657), 4)
    assert (one.flagged, three.flagged) == (True, False)
    assert one.roots == printed((-14.0689,), 4)
    assert counties.adjusted(1, 1).approximate == printed(3.6660, 4)
    assert counties.adjusted(0, 1).roots == (counties.long,)


def test_default_rmax(counties):
    result = counties.adjusted()
    assert counties.default_rmax == printed(0.136667, 6)
    found = result.effect, result.approximate, counties.delta_for(), counties.sign_change()
    assert found == printed((2.1131, 2.1115, -23.2879, 0.9739), 4)


def hidden_confounder(seed, controls=3, rows=200):
    """A sample with its true effect, delta and Rmax, the model's assumptions holding exactly."""
    generator = np.random.default_rng(seed)
    raw = generator.normal(size=(rows, controls + 3))
    *x, hidden, own, noise = np.linalg.qr(raw - raw.mean(axis=0))[0].T
    x, effect = np.array(x).T, generator.normal()
    seen = x @ generator.normal(size=controls)
    t = x @ generator.normal(size=controls) + generator.normal() * hidden + own
    y = effect * t + seen + hidden + noise
    delta = (hidden @ t) / (seen @ t / (seen @ seen))
    return Sample.from_arrays(y, t, x), effect, delta, 1 - 1 / (y @ y)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 4))
def test_the_true_effect_is_a_root_at_the_true_delta(seed, controls):
    sample, effect, delta, rmax = hidden_confounder(seed, controls)
    moments = oster(sample, resamples=0).moments
    # Exact but for rounding, which a cubic's roots can magnify.
    assert pytest.approx(effect, abs=1e-6) in moments.adjusted(delta, rmax).roots
    assert moments.delta_for(effect, rmax) == pytest.approx(delta, rel=1e-6)


def test_one_control_has_no_spurious_root():
    result = oster(hidden_confounder(1, controls=1)[0], resamples=0).moments.adjusted(1, 1)
    assert result.roots == pytest.approx((result.approximate,))


@pytest.mark.parametrize("controls", [1, 3])
@pytest.mark.parametrize("seed", range(5))
def test_sign_change_against_a_search(seed, controls):
    moments = oster(hidden_confounder(seed, controls)[0], resamples=0).moments
    targets = -np.sign(moments.long) * np.linspace(0, 4, 1500)
    least = min(abs(moments.delta_for(target, 1)) for target in targets)
    # The search's step of 0.003 bounds how far it can miss a zero of delta.
    assert moments.sign_change(1, abs(moments.long) + 4) == pytest.approx(least, abs=4e-3)
    assert moments.sign_change(1) <= min(least, 1)
    assert moments.sign_change(1, abs(moments.long) / 2) is None


def test_bootstrap_matches_refitting_resampled_rows(simulate):
    sample = Sample.of(simulate(continuous=True))
    generator, refits = np.random.default_rng(3), []
    for _ in range(40):
        rows = generator.integers(sample.rows, size=sample.rows)
        again = Sample.from_arrays(
            sample.response[rows], sample.treatment[rows], sample.terms[rows]
        )
        refits.append(oster(again, ["1"], resamples=0).moments.adjusted().effect)
    bounds = oster(sample, ["size"], resamples=40, seed=3).bounds()
    expected = np.quantile(refits, [0.025, 0.975])
    assert (bounds.adjusted.lower, bounds.adjusted.upper) == pytest.approx(tuple(expected))


def test_rmax_must_exceed_the_regressions_own(simulate):
    result = oster(Sample.of(simulate()), resamples=20)
    with pytest.raises(ForecauseError, match="Rmax"):
        result.moments.adjusted(1, result.moments.long_r2)
    barely = result.bounds(1, result.moments.long_r2 + 1e-9)
    assert barely.adjusted.estimate == pytest.approx(barely.controlled.estimate)
