"""Every figure against mpmath, from no data to 10¹² observations and out to tails of 1e-300.

The references are textbook log densities at 50 digits, integrated numerically. A quantile's error is the step that
Newton's method would still take from it.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest
from mpmath import mp, mpf

from streamer import Lognormal, Normal, Proportion, Rate

TAILS = (1e-300, 1e-40, 1e-7, 0.025, 0.5)
NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)


@pytest.fixture(autouse=True)
def fifty_digits():
    with mp.workdps(50):
        yield


@pytest.fixture
def close(record_property):
    errors = [0.0]

    def check(actual, expected, tolerance, scale=None):
        errors.append(float(abs(actual - expected) / abs(scale or expected or 1)))
        assert errors[-1] <= tolerance, f"{actual!r} is not {mp.nstr(mpf(expected), 17)}"

    yield check
    record_property("worst_relative_error", str(max(errors)))


@dataclass
class Reference:
    """A law given by the log density of u = forward(x), which ranges over the whole line."""

    log_density_of_u: object
    forward: object
    stretch: object
    width: mpf

    def pdf(self, x):
        return mp.exp(self.log_density_of_u(self.forward(mpf(x)))) * self.stretch(mpf(x))

    def tail(self, x, upper):
        """Gauss–Legendre panels outward from x, each so short that the density changes little across it."""
        log_density, sign = self.log_density_of_u, 1 if upper else -1
        u, total, step = self.forward(mpf(x)), mpf(0), min(self.width, 1) / 2
        while True:
            here = log_density(u)
            while abs(log_density(u + sign * step) - here) > 6:
                step /= 2
            panel = sum(
                weight * mp.exp(log_density(u + sign * step * (1 + mpf(node)) / 2))
                for node, weight in zip(NODES, WEIGHTS, strict=True)
            )
            u, total = u + sign * step, total + panel * step / 2
            if panel * step < total * 1e-15:
                return total
            step *= 1.5


def beta(a, b):
    constant = mp.loggamma(a + b) - mp.loggamma(a) - mp.loggamma(b)
    return Reference(
        lambda u: constant + a * u - (a + b) * mp.log1p(mp.exp(u)),
        lambda x: mp.log(x / (1 - x)),
        lambda x: 1 / (x * (1 - x)),
        mp.sqrt(1 / a + 1 / b),
    )


def gamma_power(shape, factor, power):
    """The law of x, where factor·x^power is Gamma(shape, 1)."""
    constant = shape * mp.log(factor) - mp.loggamma(shape) + mp.log(abs(power))
    return Reference(
        lambda u: constant + shape * power * u - factor * mp.exp(power * u), mp.log, lambda x: 1 / x, shape**-0.5 / 2
    )


def student(df, loc, scale, inner=lambda x: x, inner_slope=lambda x: 1):
    constant = mp.loggamma((df + 1) / 2) - mp.loggamma(df / 2) - mp.log(df * mp.pi) / 2
    return Reference(
        lambda u: constant - (df + 1) / 2 * mp.log1p(mp.sinh(u) ** 2 / df) + mp.log(mp.cosh(u)),
        lambda x: mp.asinh((inner(x) - loc) / scale),
        lambda x: inner_slope(x) / mp.hypot(scale, inner(x) - loc),
        mpf(0.5),
    )


def gaussian(mean, sd):
    return Reference(lambda u: -(u * u + mp.log(2 * mp.pi)) / 2, lambda x: (x - mean) / sd, lambda x: 1 / sd, mpf(1))


def check_tails(law, reference, close, tolerance):
    start, end = law.support()
    for tail in TAILS:
        for upper in (False, True):
            x = law.isf(tail) if upper else law.ppf(tail)
            if not (start + 1e-300 < x < end):
                # No float lies that far out: the outermost one must still have more beyond it.
                assert (x >= end) == upper
                edge = np.clip(x, max(start + 1e-300, -1e300), min(np.nextafter(end, 0), 1e300))
                assert reference.tail(edge, upper) > tail / 2
                continue
            exact = reference.tail(x, upper)
            close(law.sf(x) if upper else law.cdf(x), exact, tolerance)
            close(law.logsf(x) if upper else law.logcdf(x), mp.log(exact), tolerance)
            close(law.logpdf(x), mp.log(reference.pdf(x)), tolerance, scale=1)
            newton_step = mp.log(exact / tail) * exact / reference.pdf(x)
            close(x, x + newton_step, tolerance, scale=abs(x) or 1)


def check_hpd(law, reference, close, tolerance):
    region = law.hpd(0.95)
    start, end = law.support()
    if len(region) == 2:
        (_, left), (right, _) = region
        close(reference.tail(left, False) + reference.tail(right, True), mpf("0.95"), tolerance)
        close(reference.pdf(left), reference.pdf(right), tolerance)
        return
    [(lower, upper)] = region
    # Beside 1 a float holds few digits of the distance to it, so the ends are judged by how far they must move.
    low_mass = reference.tail(lower, False) if lower > start else 0
    high_mass = reference.tail(upper, True) if upper < end else 0
    inner = [x for x in (lower, upper) if start < x < end]
    close(inner[-1], inner[-1] + (low_mass + high_mass - mpf("0.05")) / reference.pdf(inner[-1]), tolerance)
    if len(inner) == 2:
        slopes = [abs(mp.diff(lambda x: mp.log(reference.pdf(x)), x, h=mpf(abs(x)) * 1e-20) * x) for x in inner]
        close(mp.log(reference.pdf(lower)), mp.log(reference.pdf(upper)), tolerance, scale=sum(slopes))


def check(law, reference, close, tolerance):
    check_tails(law, reference, close, tolerance)
    check_hpd(law, reference, close, tolerance)


def tolerance_for(count):
    return 1e-9 if count <= 1e7 else 1e-6


def seeded_counts(seed, size):
    generator = np.random.default_rng(seed)
    extents = np.round(10 ** generator.uniform(1, 7, size))
    return [(int(extent * 10 ** generator.uniform(-3, 0)), int(extent)) for extent in extents]


EDGES = [(0, 0), (0, 1), (1, 1), (50, 50), (0, 10**6), (500, 200_000)]
HUGE = [(10**10, 10**12), (5 * 10**11, 10**12), (3, 10**12), (10**12, 10**12 + 10**6)]


@pytest.mark.parametrize(("successes", "trials"), EDGES + seeded_counts(1, 6) + HUGE)
@pytest.mark.parametrize(("alpha", "beta_"), [(0.5, 0.5), (2.25, 7.5)])
def test_proportion(alpha, beta_, successes, trials, close):
    belief, tolerance = Proportion(alpha=alpha, beta=beta_).update(successes, trials), tolerance_for(trials)
    a, b = mpf(alpha) + successes, mpf(beta_) + trials - successes
    check(belief, beta(a, b), close, tolerance)
    close(belief.mean(), a / (a + b), tolerance)
    close(belief.var(), a * b / (a + b) ** 2 / (a + b + 1), tolerance)
    marginal = mp.binomial(trials, successes) * mp.beta(a, b) / mp.beta(alpha, beta_)
    close(belief.log_marginal_likelihood(), mp.log(marginal), tolerance, scale=1)
    null = belief.ppf(0.1)
    at_null = mp.binomial(trials, successes) * mpf(null) ** successes * (1 - mpf(null)) ** (trials - successes)
    close(belief.point_null(null).bayes_factor, at_null / marginal, tolerance)


@pytest.mark.parametrize(("events", "exposure"), EDGES + seeded_counts(2, 6) + HUGE + [(9 * 10**6, 3)])
@pytest.mark.parametrize(("shape", "rate"), [(0.5, 0.125), (3.25, 2)])
def test_rate(shape, rate, events, exposure, close):
    belief, tolerance = Rate(shape=shape, rate=rate).update(events, exposure), tolerance_for(events)
    a, b = mpf(shape) + events, mpf(rate) + exposure
    check(belief, gamma_power(a, b, 1), close, tolerance)
    close(belief.mean(), a / b, tolerance)
    close(belief.var(), a / b**2, tolerance)
    marginal = mp.rf(shape, events) / mp.factorial(events) * (rate / b) ** shape * (exposure / b) ** events
    close(belief.log_marginal_likelihood(), mp.log(marginal), tolerance, scale=max(1, -mp.log(marginal) / 100))


@pytest.mark.parametrize(("a", "b"), [(1000, 259_740_508_556), (1000, 9090), (5, 2 * 10**9), (15, 21_891)])
def test_parameters_at_which_scipy_is_wrong(a, b, close):
    check(Proportion(alpha=a, beta=b), beta(mpf(a), mpf(b)), close, 1e-9)


def log_evidence_of_variance(shape, scale, count, after_scale):
    gammas = mp.loggamma(shape + count / 2) - mp.loggamma(shape)
    return gammas + shape * mp.log(scale) - (shape + count / 2) * mp.log(after_scale) - count / 2 * mp.log(2 * mp.pi)


SAMPLES = [(0, 0.0, 0.0), (1, 3.7, 0.0), (2, -1.5, 0.3), (31, 28.1, 6.4), (12_345, 0.4, 0.02), (10**12, 3.3, 1.7)]


@pytest.mark.parametrize(("count", "mean", "sd"), SAMPLES)
def test_normal_and_lognormal(count, mean, sd, close):
    prior, tolerance = {"mean": 2, "weight": 0.5, "shape": 1.25, "scale": 8}, tolerance_for(count)
    belief, n = Normal(prior).update_totals(count, mean, sd), mpf(count)
    weight, shape = n + 0.5, 1.25 + n / 2
    loc = (1 + n * mean) / weight
    scale = 8 + (n - 1) * mpf(sd) ** 2 / 2 + n / 2 * (mpf(mean) - 2) ** 2 / (2 * weight)
    t = (2 * shape, loc, mp.sqrt(scale / shape / weight))
    check(belief, student(*t), close, tolerance)
    check(belief.about("variance"), gamma_power(shape, scale, -1), close, tolerance)
    check(belief.about("sd"), gamma_power(shape, scale, -2), close, tolerance)
    check_tails(belief.predict(4), student(2 * shape, loc, t[2] * mp.sqrt(1 + weight / 4)), close, tolerance)
    mean_sd = mp.sqrt(scale) * mp.gammaprod([shape - 0.5], [shape])
    close(belief.about("sd").mean(), mean_sd, tolerance)
    close(belief.about("sd").var(), scale / (shape - 1) - mean_sd**2, tolerance)
    marginal = log_evidence_of_variance(mpf(1.25), 8, n, scale) + mp.log(0.5 / weight) / 2
    close(belief.log_marginal_likelihood(), marginal, tolerance, scale=max(1, abs(marginal)))
    logged = Lognormal(prior).update_totals(count, mean, sd)
    close(logged.log_marginal_likelihood(), marginal - n * mean, tolerance, scale=max(1, abs(marginal)))
    for x in logged.ppf([0.01, 0.3, 0.99]):
        close(logged.cdf(x), student(*t, mp.log).tail(x, False), tolerance)
        close(logged.pdf(x), student(*t, mp.log, lambda x: 1 / x).pdf(x), tolerance)


@pytest.mark.parametrize(("count", "mean", "sd"), SAMPLES)
def test_normal_with_a_known_parameter(count, mean, sd, close):
    n, tolerance = mpf(count), tolerance_for(count)
    squares = (n - 1) * mpf(sd) ** 2
    belief = Normal(mean=2, sd=5, known_sd=1.5).update_totals(count, mean, sd)
    precision = mpf(1) / 25 + n / 2.25
    check(belief, gaussian((mpf(2) / 25 + n * mean / 2.25) / precision, precision**-0.5), close, tolerance)
    misfit = squares / 2.25 + n * (mpf(mean) - 2) ** 2 / (2.25 + 25 * n)
    marginal = -(n * mp.log(2 * mp.pi * 2.25) + mp.log(25 * precision) + misfit) / 2
    close(belief.log_marginal_likelihood(), marginal, tolerance, scale=max(1, abs(marginal)))

    belief = Normal(shape=0.75, scale=8, known_mean=3).update_totals(count, mean, sd)
    scale = 8 + (squares + n * (mpf(mean) - 3) ** 2) / 2
    check(belief, gamma_power(0.75 + n / 2, scale, -1), close, tolerance)
    marginal = log_evidence_of_variance(mpf(0.75), 8, n, scale)
    close(belief.log_marginal_likelihood(), marginal, tolerance, scale=max(1, abs(marginal)))


@pytest.mark.parametrize("batches", [1, 7, 1000])
def test_values_near_a_billion_with_unit_variance(batches, close):
    values = np.random.default_rng(3).normal(1e9, 1, 1000)
    belief = Normal()
    for batch in np.array_split(values, batches):
        belief = belief.update(batch)
    mean = sum(map(Fraction, values)) / 1000
    mean, squares = mpf(mean), mpf(sum((Fraction(value) - mean) ** 2 for value in values))
    close(belief.mean(), mean, 1e-5)
    close(belief.std(), mp.sqrt(squares / 1000 / 997), 1e-5)
    close(belief.about("variance").mean(), squares / 997, 1e-5)
    close(belief.about("variance").sf(1.1), gamma_power(mpf(499.5), squares / 2, -1).tail(1.1, True), 1e-5)
    for limit in (1e9, 1e9 + 0.1):
        close(belief.sf(limit), student(mpf(999), mean, mp.sqrt(squares / 999_000)).tail(limit, True), 1e-5)


@pytest.mark.parametrize(("successes", "trials"), EDGES + HUGE)
def test_mixture_and_discrete_weights(successes, trials, close):
    pairs, failures = [(0.5, 0.5), (20, 80), (3, 1)], trials - successes
    belief = Proportion(mixture=[{"alpha": a, "beta": b} for a, b in pairs]).update(successes, trials)
    shares = [mp.beta(mpf(a) + successes, mpf(b) + failures) / mp.beta(a, b) for a, b in pairs]
    for weight, share in zip(belief.parameters["weights"], shares, strict=True):
        close(weight, share / sum(shares), tolerance_for(trials), scale=max(share / sum(shares), 1e-300))

    values = Proportion().update(successes, trials).ppf([0.01, 0.4, 0.9])
    belief = Proportion(values=values).update(successes, trials)
    shares = [mpf(value) ** successes * (1 - mpf(value)) ** failures for value in values]
    for weight, share in zip(belief.parameters["weights"], shares, strict=True):
        close(weight, share / sum(shares), tolerance_for(trials))


@pytest.mark.parametrize(
    ("a", "b", "trials"), [(0.5, 0.5, 40), (3, 0.7, 500), (200.5, 900.5, 3000), (1e12, 3e12, 2000), (4.5, 9, 20_000)]
)
def test_beta_binomial_tails(a, b, trials, close):
    a, b = mpf(a), mpf(b)
    mass = [mp.rf(b, trials) / mp.rf(a + b, trials)]
    for k in range(trials):
        mass.append(mass[-1] * (trials - k) * (a + k) / ((k + 1) * (b + trials - k - 1)))
    law, tolerance = Proportion(alpha=float(a), beta=float(b)).predict(trials), tolerance_for(a)
    for k in np.linspace(0, trials - 1, 9).astype(int).tolist():
        close(law.logpmf(k), mp.log(mass[k]), tolerance, scale=1)
        close(law.logcdf(k), mp.log(mp.fsum(mass[: k + 1])), tolerance, scale=1)
        close(law.logsf(k), mp.log(mp.fsum(mass[k + 1 :])), tolerance, scale=1)


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (3, 20), (500, 200_000), (5000, 200_000), (10**10, 10**12)])
@pytest.mark.parametrize("upper", [False, True])
def test_the_guard_of_a_proportion(successes, trials, upper, close):
    limit, failures = mpf(0.01), trials - successes
    a, b = mpf(1), (1 - limit) / limit
    after = beta(a + successes, b + failures)
    near_side = (limit > (a + successes) / (a + b + trials)) == upper
    side = after.tail(limit, upper) if near_side else 1 - after.tail(limit, not upper)
    before = (1 - limit) ** b if upper else 1 - (1 - limit) ** b
    likelihood = limit**successes * (1 - limit) ** failures
    factor = mp.beta(a + successes, b + failures) * side / (mp.beta(a, b) * before * likelihood)
    evidence = Proportion().update(successes, trials).log_evidence(f"proportion {'>' if upper else '<'} 1%")
    close(evidence, mp.log(factor), tolerance_for(trials), scale=1)
