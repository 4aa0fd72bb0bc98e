"""Every command, and its main variants, as a script and as a call in Python."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import kcshell as kc
from kcshell.shell.commands import COMMANDS
from scripts.benchmarks import baselines as b
from scripts.benchmarks import searches as s
from scripts.benchmarks.workloads import PLANTED, Workload


@dataclass(frozen=True)
class Call:
    """What a job has in Python: the workload, the shell with its bindings, and the keywords of a query."""

    workload: Workload
    shell: kc.Shell
    common: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        return getattr(self.workload, name)

    def ask(self, query: Callable[..., object], *arguments: object, **options: object) -> object:
        return query(*arguments, **options, **self.common)

    def weigh(self, query: Callable[..., object], *arguments: object, **options: object) -> object:
        """For the queries that need a distribution."""
        return self.ask(query, *arguments, **options, under=self.workload.under)

    def observe(self, query: Callable[..., object], *arguments: object) -> object:
        """With the first row's value of the first feature as evidence."""
        return query(*arguments, **self.common | {"given": self.common["given"] & self.as_in_row(0)})

    def do(self, work: Callable[..., object], *arguments: object, **options: object) -> object:
        """For the functions that take a budget, and none of the other keywords."""
        return work(*arguments, **options, budget=self.common["budget"])


@dataclass(frozen=True)
class Job:
    """`script` runs after `setup`, with d, m and n bound to the table, the model and its rival.

    Both are filled in from `Workload.words`. Without `python`, the way in Python is `Shell.run`.
    `needs` is what the model must have. A `certified` job also writes a certificate, and checks it.
    """

    name: str
    script: str
    baseline: b.Baseline | tuple[b.Baseline, ...]
    python: Callable[[Call], object] | None = None
    setup: str = ""
    needs: Literal["distribution", "joint", "recipe", "posteriors"] | None = None
    certified: bool = False

    @property
    def baselines(self) -> tuple[b.Baseline, ...]:
        return self.baseline if isinstance(self.baseline, tuple) else (self.baseline,)

    def suits(self, workload: Workload) -> bool:
        """Constraints and other kinds of model get only the jobs that they bear on."""
        model = workload.model
        has = {
            None: True,
            "distribution": model.distribution,
            "joint": model.is_generative,
            "recipe": model.recipe,
            "posteriors": not model.points,
        }
        if workload.models and not re.search(r"\bm\b", f"{self.setup} {self.script}"):
            return False
        return bool(has[self.needs]) and (self.heeds_assumptions or not workload.clashes)

    @property
    def command(self) -> str:
        return max((name for name in COMMANDS if f"{self.script} ".startswith(f"{name} ")), key=len)

    @property
    def heeds_assumptions(self) -> bool:
        given = any(option.name == "given" for option in COMMANDS[self.command].options)
        return self.command in ("assume", "retract") or (given and self.setup not in (_DAGS, _DRAWS))


_COMPILED = "c = compile m == {label} --eps 0.5"
_DAGS = "g = structures d --k 2 --class {target}"
_DRAWS = _DAGS + "; s = sample g --n 20"
_ANSWERS = "v = sat m == {label}; assert v; r = flip m, d[0]; e = evaluate m, d; plot m"
_VERDICT = "v = independent m, {feature}"
_ONE, _TWO = (b.listing, b.sampling), (b.listing_two, b.sampling_two)
_LIMIT = 100

# fmt: off
JOBS = (
    Job("demo", "demo", b.starting, lambda c: kc.demo()),
    Job("load", 'load "d.csv"', b.reading, lambda c: kc.load("d.csv"), 'save d, "d.csv"'),
    Job("load-bif", 'load "m.bif"', b.reading, lambda c: kc.load("m.bif"), 'j = joint m; save j, "m.bif"',
        needs="distribution"),
    Job("load-kcw", 'load "w.kcw"', b.reading, lambda c: kc.load("w.kcw"), 'save "w.kcw"'),
    Job("save", 'save d, "d.csv"', b.writing, lambda c: kc.save(c.table, "d.csv")),
    Job("save-bif", 'save j, "m.bif"', b.writing, lambda c: kc.save(c.model.network, "m.bif"),
        "j = joint m", needs="distribution"),
    Job("save-kcw", 'save "w.kcw"', b.writing, lambda c: kc.save(c.shell, "w.kcw")),
    Job("save-opb", 'save v, "v.opb"', b.writing, lambda c: kc.save(c.shell["v"], "v.opb"), _VERDICT),
    Job("show", "show d", b.describing, lambda c: str(c.table)),
    Job("show-model", "show m", b.describing, lambda c: str(c.model)),
    Job("learn-tan", "learn tan d --class {target}", b.fitting, lambda c: c.do(kc.learn, c.table, c.target)),
    Job("learn-nb", "learn nb d --class {target}", b.fitting,
        lambda c: c.do(kc.learn, c.table, c.target, "nb")),
    Job("learn-conditional", "learn tan d --class {target} --fit conditional", b.regressing,
        lambda c: c.do(kc.learn, c.table, c.target, fit="conditional")),
    Job("classifier", "classifier m --features {features}", b.starting,
        lambda c: c.do(kc.classifier, c.model, features=c.names[:3]), needs="joint"),
    Job("predict", "predict m, d", b.deciding, lambda c: c.do(kc.predict, c.model, c.table)),
    Job("predict-partial", "predict m, {partial}", b.summing_out,
        lambda c: c.do(kc.predict, c.model, c.half_row), needs="distribution"),
    Job("evaluate", "evaluate m, d", b.measuring, lambda c: c.do(kc.evaluate, c.model, c.table)),
    Job("evaluate-network", "evaluate m, d --likelihood", b.likelihood,
        lambda c: c.do(kc.evaluate, c.model, c.table, likelihood=True), needs="distribution"),
    Job("evaluate-folds", "evaluate m, d --folds 5", b.fitting,
        lambda c: c.do(kc.evaluate, c.model, c.table, 5), needs="recipe"),
    Job("shuffle", "shuffle d --stratify {target}", b.describing, lambda c: kc.shuffle(c.table, c.target)),
    Job("repair", "repair m, d --label {label} --ignore {feature}", b.regressing,
        lambda c: c.do(kc.repair, c.model, c.table, label=c.label, ignore=[c.names[0]]), needs="posteriors"),
    Job("scores", "scores d --k 2", b.climbing, lambda c: c.do(kc.scores, c.table, 2)),
    *(Job(f"scores-{name}", f"scores d --k 2 --score {name}", b.climbing,
          lambda c, name=name: c.do(kc.scores, c.table, 2, score=name)) for name in ("k2", "aic", "qnml")),
    Job("learn-vc", "learn vc d --k 3 --class {target}", b.climbing,
        lambda c: c.do(kc.learn_vc, c.table, 3, c.target)),
    Job("learn-vc-scores", "learn vc l --k 2", s.covering, lambda c: c.do(kc.learn_vc, c.shell["l"], 2),
        "l = scores d --k 2"),
    Job("learn-vc-prior", "learn vc d --k 2 --prior {{{feature}->{other_feature}=0.9}} --edge-prior 0.1",
        b.climbing, lambda c: c.do(kc.learn_vc, c.table, 2, prior={tuple(c.names[:2]): 0.9}, edge_prior=0.1)),
    Job("compile", "compile m == {label}", b.sampling, lambda c: c.do(kc.compile, c.decided)),
    Job("compile-model", "compile m", b.sampling, lambda c: c.do(kc.compile, c.model)),
    Job("compile-two", "compile m == {label} & n != {label}", b.sampling_two,
        lambda c: c.do(kc.compile, c.decided & ~kc.decides(c.rival, c.label))),
    Job("lower", "lower c", b.starting, lambda c: c.shell["c"].lower, _COMPILED),
    Job("upper", "upper c", b.starting, lambda c: c.shell["c"].upper, _COMPILED),
    Job("reorder", "reorder c", b.starting, lambda c: c.do(kc.reorder, c.shell["c"]), _COMPILED),
    Job("distribution", "distribution m", b.sampling, lambda c: c.do(kc.distribution, c.model),
        needs="distribution"),
    Job("joint", "joint m", b.starting, lambda c: c.model.network, needs="distribution"),
    Job("prob", "prob m == {label} {under}", _ONE, lambda c: c.weigh(kc.prob, c.decided)),
    Job("prob-features", "prob {first} & {second} --under m", (b.inference, b.sampling),
        lambda c: c.ask(kc.prob, c.as_in_row(0) & c.as_in_row(1), under=c.model), needs="distribution"),
    Job("prob-rows", "prob m == {label} --under d", b.deciding,
        lambda c: c.ask(kc.prob, c.decided, under=c.table)),
    Job("prob-two", "prob m == {label} & n != {label} {under}", _TWO,
        lambda c: c.weigh(kc.prob, c.decided & ~kc.decides(c.rival, c.label))),
    Job("diff", "diff m, n {under}", _TWO, lambda c: c.weigh(kc.diff, c.model, c.rival)),
    Job("diff-networks", "diff m, n --structure", b.orienting,
        lambda c: c.do(kc.diff, c.model, c.rival, structure=True), needs="distribution"),
    Job("count", "count m == {label}", _ONE, lambda c: c.ask(kc.count, c.decided)),
    Job("count-features", "count {first} --over m", (b.conjoining, b.sampling),
        lambda c: c.ask(kc.count, c.as_in_row(0), over=c.model)),
    Job("sat", "sat m == {label} & {first}", s.sat,
        lambda c: c.ask(kc.sat, c.decided & c.as_in_row(0))),
    Job("valid", "valid m == {label}", s.valid, lambda c: c.ask(kc.valid, c.decided)),
    Job("implies", "implies m == {label}, n == {label}", s.implies,
        lambda c: c.ask(kc.implies, c.decided, kc.decides(c.rival, c.label))),
    Job("equiv", "equiv m, n", s.equiv, lambda c: c.ask(kc.equiv, c.model, c.rival)),
    Job("enumerate", "enumerate m == {label} --limit 1000", _ONE,
        lambda c: c.ask(kc.enumerate, c.decided, limit=1000)),
    Job("sample", "sample m == {label} --n 1000 {under}", _ONE,
        lambda c: c.weigh(kc.sample, c.decided, 1000)),
    Job("sample-rows", "sample m --n 1000", (b.generating, b.sampling),
        lambda c: c.ask(kc.sample, c.model, 1000), needs="distribution"),
    Job("posterior", "posterior m --given {first}", (b.posteriors, b.sampling),
        lambda c: c.observe(kc.posterior, c.model), needs="distribution"),
    Job("mpe", "mpe m --given {first}", s.mpe, lambda c: c.observe(kc.mpe, c.model), needs="distribution"),
    Job("why", "why m, d[0]", s.why, lambda c: c.ask(kc.why, c.model, c.row)),
    Job("why-partial", "why m, {partial}", b.deleting, lambda c: c.ask(kc.why, c.model, c.half_row),
        needs="distribution"),
    Job("why-smallest", "why m, d[0] --smallest", s.smallest,
        lambda c: c.ask(kc.why, c.model, c.row, smallest=True)),
    Job("why-all", f"why m, d[0] --all --limit {_LIMIT}", b.deleting,
        lambda c: c.ask(kc.why, c.model, c.row, all=True, limit=_LIMIT)),
    Job("why-at-least", "why m, d[0] --at-least 0.95 {under}", b.deleting,
        lambda c: c.weigh(kc.why, c.model, c.row, at_least=0.95)),
    Job("flip", "flip m, d[0]", s.flip, lambda c: c.ask(kc.flip, c.model, c.row)),
    Job("flip-to", "flip m, d[0] --to {other_label}", s.flip_to,
        lambda c: c.ask(kc.flip, c.model, c.row, to=c.other_label)),
    Job("flip-all", f"flip m, d[0] --all --limit {_LIMIT}", b.nearest,
        lambda c: c.ask(kc.flip, c.model, c.row, all=True, limit=_LIMIT)),
    Job("recourse", "recourse m, d[0] --to {other_label} --free {features}", s.recourse,
        lambda c: c.ask(kc.recourse, c.model, c.row, c.other_label, free=c.names[:3])),
    Job("recourse-rows", "recourse m, {planted} --to {other_label} --free {nominal}", s.recourse_rows,
        lambda c: c.ask(kc.recourse, c.model, c.table.select(slice(PLANTED)), c.other_label, free=c.names)),
    Job("necessary", "necessary m, d[0]", b.changing, lambda c: c.ask(kc.necessary, c.model, c.row)),
    Job("relevant", "relevant m, d[0]", b.deleting, lambda c: c.ask(kc.relevant, c.model, c.row)),
    Job("rules", "rules m == {label} {under}", b.splitting, lambda c: c.weigh(kc.rules, c.decided)),
    Job("rules-rows", "rules m == {label} --under d --precision 0.9", b.splitting,
        lambda c: c.ask(kc.rules, c.decided, under=c.table, precision=0.9)),
    Job("robust", "robust m, {planted} --radius 1", b.changing_rows,
        lambda c: c.ask(kc.robust, c.model, c.table.select(slice(PLANTED)), 1)),
    Job("independent", "independent m, {feature}", s.independent,
        lambda c: c.ask(kc.independent, c.model, c.names[0])),
    Job("monotone", "monotone m, {feature} --label {label} --order {order}", s.monotone,
        lambda c: c.ask(kc.monotone, c.model, c.names[0], c.label, order=c.order)),
    Job("adverse", "adverse m, d[0:100] --label {label} --under d", b.permuting,
        lambda c: c.ask(kc.adverse, c.model, c.table.select(slice(100)), c.label, under=c.table)),
    Job("sdp", "sdp m, {{}}", _ONE, lambda c: c.ask(kc.sdp, c.model, {}), needs="distribution"),
    Job("sdp-partial", "sdp m, {partial}", (b.completing, b.sampling),
        lambda c: c.ask(kc.sdp, c.model, c.half_row), needs="distribution"),
    Job("shap", "shap m, d[0] --under d", b.permuting,
        lambda c: c.ask(kc.shap, c.model, c.row, under=c.table)),
    Job("fairness", "fairness m, {feature} --label {label} --under d", b.grouping,
        lambda c: c.ask(kc.fairness, c.model, c.names[0], c.label, under=c.table)),
    Job("fairness-two", "fairness m, {feature}, {other_feature} --label {label} --under d", b.intersecting,
        lambda c: c.ask(kc.fairness, c.model, c.names[:2], c.label, under=c.table)),
    Job("fairness-model", "fairness m, {feature} --label {label} --under m", _TWO,
        lambda c: c.ask(kc.fairness, c.model, c.names[0], c.label, under=c.model), needs="distribution"),
    Job("proxies", "proxies m, {feature} --under d", b.informing,
        lambda c: c.ask(kc.proxies, c.model, c.names[0], under=c.table)),
    Job("proxies-model", "proxies m, {feature} --under m", b.sampling,
        lambda c: c.weigh(kc.proxies, c.model, c.names[0]), needs="distribution"),
    Job("structures", _DAGS.removeprefix("g = "), b.climbing,
        lambda c: c.do(kc.all_structures, c.table, 2, c.target)),
    Job("count-structures", "count g", b.climbing, lambda c: c.do(c.shell["g"].count), _DAGS),
    Job("sample-structures", "sample g --n 100", b.climbing, lambda c: c.do(c.shell["g"].sample, 100), _DAGS),
    Job("edges", "edges g", b.climbing, lambda c: c.do(c.shell["g"].edges), _DAGS),
    Job("predict-draws", "predict s, d", b.deciding,
        lambda c: c.do(kc.predict, c.shell["s"], c.table), _DRAWS),
    Job("share", "share independent s, {feature}", b.searching, setup=_DRAWS),
    Job("assume", "assume {assumptions}", b.starting, setup="retract"),
    Job("retract", "retract 1", b.starting, setup="assume {first}"),
    Job("assert", "assert prob m == {label} {under} >= 0.001", _ONE,
        lambda c: c.do(kc.check, c.weigh(kc.prob, c.decided), ">=", 0.001)),
    Job("assert-arithmetic", "assert p / (p + q) >= 0.001", _TWO,
        setup="p = prob m == {label} {under} --eps 0.5; q = prob n != {label} {under} --eps 0.5"),
    Job("certify", "assert implies f, m == {label}", s.sufficient,
        lambda c: c.ask(kc.implies, c.shell["f"], c.decided), "f = {reason}", certified=True),
    Job("certify-number", "assert prob m == {label} {under} >= 0.001", _ONE, certified=True),
    Job("plot", 'plot m, "m.svg"', b.drawing, lambda c: kc.plot(c.model, "m.svg")),
    Job("plot-shap", "plot a", b.drawing, lambda c: str(kc.plot(c.shell["a"])), "a = shap m, d[0] --under d"),
    Job("report", 'report "r.html"', b.drawing,
        lambda c: kc.report("r.html", c.model, *(c.shell[name] for name in "vre")), _ANSWERS),
    Job("help", "help", b.starting),
    Job("ls", "ls", b.starting),
    Job("drop", "drop m", b.starting),
    Job("set", "set", b.starting),
    Job("set-eps", "set eps 0.1", b.starting),
    Job("set-confidence", "set confidence 0.99", b.starting),
    Job("set-timeout", "set timeout 10", b.starting),
    Job("set-memory", "set memory 1GB", b.starting),
    Job("source", 'source "other.kc"', b.starting),
    Job("quit", "quit", b.starting),
)
# fmt: on
