"""The library as its users meet it: imports, arrays, printing, plots and the manual's examples."""

import doctest
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import streamer
from streamer import Lognormal, Normal, Proportion, Rate

DOCS = Path(__file__).parents[2] / "docs"


def modules_after(code):
    command = [sys.executable, "-c", f"import sys, streamer; {code}; print(*sys.modules)"]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_importing_is_light():
    assert "numpy" not in modules_after("pass")
    loaded = modules_after("streamer.Proportion(quantiles={0.5: 0.3, 0.9: 0.5}).summary(predict=9)")
    assert not loaded & {"aiokafka", "aiohttp", "duckdb", "pandas", "matplotlib", "scipy.stats", "scipy.optimize"}


def test_names_are_listed():
    assert set(streamer.__all__) <= set(dir(streamer))
    assert not hasattr(streamer, "Beta")


@pytest.mark.parametrize("page", [DOCS / "library.md", *sorted(DOCS.glob("models/*.md"))], ids=lambda page: page.name)
def test_the_manual_runs(page):
    # A blank line before each closing fence ends the expected output.
    text = page.read_text(encoding="utf-8").replace("\n```", "\n\n```")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(examples)
    assert results.attempted
    assert not results.failed


def test_a_belief_cannot_be_changed():
    alpha, successes = np.array([1.0, 2.0]), np.array([3.0, 4.0])
    belief = Proportion(alpha=alpha, beta=1).update_totals(successes, 10)
    belief.update(1)
    alpha[:] = successes[:] = belief.parameters["alpha"][:] = 9
    assert belief.parameters["alpha"].tolist() == [4, 6]
    assert belief.prior.parameters["alpha"].tolist() == [1, 2]
    with pytest.raises(AttributeError, match="immutable"):
        belief.alpha = 3
    assert pickle.loads(pickle.dumps(belief)).mean().tolist() == belief.mean().tolist()


@pytest.mark.parametrize(
    ("law", "reference"),
    [
        (Proportion(alpha=[1, 0.5, 4], beta=3), stats.beta([1, 0.5, 4], 3)),
        (Rate(shape=[1, 0.5, 4], rate=2), stats.gamma([1, 0.5, 4], scale=0.5)),
        (Normal(mean=[0, 1, 2], sd=3, known_sd=1), stats.norm([0, 1, 2], 3)),
        (Normal(shape=[3, 4, 5], scale=2, known_mean=0), stats.invgamma([3, 4, 5], scale=2)),
        (Normal(mean=1, weight=1, shape=[2, 3, 4], scale=[2, 3, 4]), stats.t([4, 6, 8], 1)),
    ],
)
def test_verbs_and_broadcasting_follow_scipy(law, reference):
    x, q = np.array([[-1], [0.01], [0.3], [1], [2]]), np.array([[0.2], [0.5], [1]])
    for verb in ("pdf", "logpdf", "cdf", "logcdf", "sf", "logsf"):
        assert_allclose(getattr(law, verb)(x), getattr(reference, verb)(x), rtol=1e-10, atol=1e-300)
    for verb, arguments in [("ppf", [q]), ("isf", [q]), ("interval", [0.9]), ("mean", []), ("std", []), ("median", [])]:
        assert_allclose(getattr(law, verb)(*arguments), getattr(reference, verb)(*arguments), rtol=1e-10)
    assert law.pdf([[-np.inf], [np.inf]]).max() == 0
    assert law.cdf([[-np.inf], [np.inf]]).tolist() == [[0] * 3, [1] * 3]
    assert stats.kstest(reference.cdf(law.rvs((500, 3), random_state=1)).ravel(), "uniform").pvalue > 0.01
    assert type(law[1].mean()) is float
    assert law[1].mean() == law.mean()[1] == law.summary()[1]["estimate"]


@pytest.mark.parametrize("kind", [bool, np.uint8, int])
@pytest.mark.parametrize("prior", [Proportion(), Rate(), Normal()])
def test_the_shortcut_for_flags_agrees_with_the_general_path(prior, kind):
    generator = np.random.default_rng(2)
    stream, flags = generator.integers(5, size=150_000), generator.random(150_000) < 0.3
    fast, general = (prior.update(flags.astype(dtype), stream=stream) for dtype in (kind, float))
    assert_allclose([fast.mean(), fast.std()], [general.mean(), general.std()], rtol=1e-10)


def test_forgetting_spares_the_prior_and_new_streams_start_from_it():
    belief = Rate(shape=2, rate=1).update([8, 4], stream=[0, 1]).forget([0.5, 0.25]).expand(3)
    assert_allclose(list(belief.parameters.values()), [[6, 3, 2], [1.5, 1.25, 1]])


def test_printing():
    mixture = Normal(mixture=[{"mean": 0, "sd": 1}, {"mean": 5, "sd": 2}], known_sd=3)
    assert repr(eval(repr(mixture))) == repr(mixture)
    assert repr(Rate().update([4, 6], stream=[0, 2])) == "Rate(3 streams, 1 improper)"
    assert "<td>0.2</td>" in Proportion(alpha=2, beta=8)._repr_html_()
    assert "undefined" in Normal().update([1, 2])._repr_html_()
    many = Rate().expand(500).update([1], stream=[0]).predict(2)._repr_html_()
    assert many.count("improper</td>") == 9
    assert "490 more" in many


@pytest.mark.parametrize(
    ("belief", "quantity", "labels"),
    [
        (Proportion(alpha=2, beta=8).update(7, 20), None, {"prior", "likelihood (scaled)", "posterior"}),
        (Proportion(values=[0.2, 0.5]).update(7, 20), None, {"prior", "likelihood (scaled)", "posterior"}),
        (Proportion(alpha=2, beta=3), None, {"prior", "posterior"}),
        (Normal().update([1, 2, 4, 3]), "sd", {"likelihood (scaled)", "posterior"}),
        (Lognormal().update([1, 2, 4, 3]), None, {"likelihood (scaled)", "posterior"}),
    ],
)
def test_plot(belief, quantity, labels):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    assert belief.plot(quantity, ax=axes) is axes
    assert set(axes.get_legend_handles_labels()[1]) - {"95% HPD", "95% HPD of the log"} == labels
    for line in axes.lines:
        assert np.trapezoid(line.get_ydata(), line.get_xdata()) == pytest.approx(1, abs=0.15)
