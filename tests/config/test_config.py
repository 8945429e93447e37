import pytest

from streamer.config import parse_config
from streamer.errors import UsageError
from streamer.times import MINUTE

SOURCES = "sources:\n  s:\n"


def problems(text, environment=()):
    with pytest.raises(UsageError) as caught:
        parse_config(text, dict(environment), "c.yaml")
    return str(caught.value).splitlines()


def test_every_error_comes_at_once_with_its_line_and_key():
    found = problems(
        """\
name: a b
sources:
  s:
    step: 5
    graze: 1s
metrics:
  one:
    model: proportion
    value: status >=
    prior: {shape: 1, rate: 1}
  two:
    model: normal
    source: other
    trials: n
    alerts:
      a: {kind: threshold, when: rate > 1, probability: 2}
  three:
    model: poisson
"""
    )
    assert [line.split(": ")[:2] for line in found] == [
        ["c.yaml:1", "name"],
        ["c.yaml:4", "sources.s.step"],
        ["c.yaml:5", "sources.s.graze"],
        ["c.yaml:9", "metrics.one.value"],
        ["c.yaml:10", "metrics.one.prior.shape"],
        ["c.yaml:11", "metrics.two.half_life"],
        ["c.yaml:11", "metrics.two.value"],
        ["c.yaml:13", "metrics.two.source"],
        ["c.yaml:14", "metrics.two.trials"],
        ["c.yaml:16", "metrics.two.alerts.a.probability"],
        ["c.yaml:16", "metrics.two.alerts.a.when"],
        ["c.yaml:18", "metrics.three.model"],
    ]
    assert "did you mean grace?" in found[2]


@pytest.mark.parametrize(
    "expression",
    [
        "(SELECT 1)",
        "a IN (SELECT 1)",
        "a IN events",
        "read_text('config.yaml')",
        "getenv('HOME') = 'x'",
        "now() > a",
        "random() < 0.5",
        "sum(a) > 1",
        "a; SELECT 1",
        "*",
        "a > 'abc' + 1",
        "regexp_matches(a, '(')",
        "two words",
        "'open",
        "(" * 2000 + "a" + ")" * 2000,
        "a = ?",
    ],
    ids=lambda text: text[:30],
)
def test_an_expression_can_only_compute_on_the_event(expression):
    (problem,) = problems(SOURCES + "metrics:\n  m:\n    model: rate\n    where: ${E}", {"E": expression})
    assert problem.startswith("c.yaml:6: metrics.m.where: ")


def test_the_environment_fills_values_and_cannot_change_the_structure():
    text = (
        "name: ${N}\nshards: ${S}\n# ${UNSET}\n"
        + SOURCES
        + "metrics:\n  m:\n    model: rate\n    where: a = '$${X}${Y}'"
    )
    config = parse_config(text, {"N": "shop", "S": "4", "Y": "b: c"})
    assert (config.name, config.shards, config.metrics["m"].where) == ("shop", 4, "a = '${X}b: c'")
    assert problems(text, {"S": "4", "Y": ""}) == ["c.yaml:1: name: the environment variable N is not set"]


def test_yaml_1_2_keeps_off_and_no_as_text():
    config = parse_config("sources: {off: }\nmetrics: {no: {model: rate, by: [on], per: 1m}}", {})
    assert (config.metrics["no"].source, config.metrics["no"].by, config.metrics["no"].per) == (
        "off",
        {"on": "on"},
        MINUTE,
    )


@pytest.mark.parametrize("url", ["hooks/SECRET", "http://u:€SECRET@localhost/", "http://u:[x]SECRET@localhost/"])
def test_a_url_that_is_refused_is_not_repeated(url):
    (problem,) = problems(f"notify: [{{webhook: '{url}'}}]\n" + SOURCES + "metrics: {m: {model: rate}}")
    assert "notify.0.webhook" in problem
    assert "SECRET" not in problem


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "sources: is required"),
        ("- a", "expected keys and values"),
        ("a: [", "not valid YAML"),
        ("a: 1\na: 2", "c.yaml:2: not valid YAML: found duplicate key"),
        ("kafka:\n" + SOURCES + "metrics: {m: {model: rate}}", "kafka.bootstrap: is required"),
        ("a: " + "[" * 500 + "]" * 500, "levels"),
        ("a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25)), "values"),
        (
            SOURCES + "metrics: {m: {model: rate, half_life: 1m, alerts: {a: {when: rate < 1, for: 1m}}}}",
            "kind: threshold",
        ),
        (
            SOURCES + "metrics: {m: {model: rate, half_life: 1m, alerts: {a: {when: rate < 1, during: daily}}}}",
            "schedule",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_a_file_that_is_no_config_gets_its_cause(text, cause):
    assert cause in "\n".join(problems(text))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("name: *hunter2", "undefined alias"),
        ("name: !hunter2!x y", "undefined tag"),
        ("name:\u00a0x\nshards: 1", "no-break space"),
        ("notify:\n\t- webhook: hunter2", "not tabs"),
        ("name:", "name: has no value"),
    ],
)
def test_a_slip_in_yaml_is_named_without_quoting_what_may_be_a_password(line, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        parse_config("sources: {s: {}}\nmetrics: {m: {model: rate}}\n" + line, {})
    assert "hunter2" not in str(raised.value)
