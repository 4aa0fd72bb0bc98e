"""The records of a `.kcw` file, and the class that stands for each. Nothing else joins the two.

The keys and the stored names are the format, and never change. A renamed attribute becomes
`stored=attribute`. A new field is one more word, and its default is what older files mean.
"""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from kcshell.compiler.diagram import Diagram
from kcshell.compiler.trellis import WeightedAutomaton
from kcshell.formats.kcw import Record
from kcshell.models import (
    classifier,
    columns,
    estimates,
    evaluation,
    factors,
    features,
    identities,
    likelihood,
    network,
    prediction,
    recipe,
    repair,
    sums,
    table,
)
from kcshell.models.learning import training
from kcshell.reasoning import compiled, formulas, results
from kcshell.reasoning.auditing import attributions, disparities, fairness_bounds
from kcshell.reasoning.auditing import results as audits
from kcshell.reasoning.explaining import recourse_results
from kcshell.reasoning.queries import arithmetic, inference_results, quantities, same_decision
from kcshell.shell.output.blocks import Grid
from kcshell.shell.session import Assumption, Reply
from kcshell.shell.views import (
    answers,
    changes,
    diagrams,
    messages,
    notices,
    predictions,
    structure_posterior,
    tabulated,
)
from kcshell.structures import constraints, equivalence
from kcshell.structures.optimum import learnt
from kcshell.structures.posterior import averaging, edges
from kcshell.structures.scores import families, local


class Workspace(NamedTuple):
    """Time and memory budgets belong to a machine, so they are not kept. Nor is leave to sample."""

    bindings: Mapping[str, Reply]
    assumptions: tuple[Assumption, ...]
    declared: Mapping[str, features.Feature]
    eps: float


_TABLE = "columns notes identity"
_ANSWER = "ignored notes method identity"
_VERDICT = f"{_ANSWER} outcome witnesses domain -about"
_NUMBER = f"{_ANSWER} lower upper exact met fraction estimate domain left_out query=refine -about"
_EXPLANATION = f"{_ANSWER} unknown decision complete met"
_COMPILATION = f"{_ANSWER} gap exact met nodes order frontier layers under backend"
_PREDICTION = "labels decisions posteriors impossible unknown outside nearest points identity"
_MODEL = "class=target features factors threshold ties training recipe notes"

_MODEL_PARTS = {
    "distribution": Record(classifier.Distribution, "network joint=factors"),
    "points": Record(classifier.Scores, "scale bias tables"),
}
_HISTOGRAM = Record(features.Histogram, "training_numbers=numbers training_counts=counts")
_SCORING = Record(local.Scoring, "score ess max_parents")
_LEARNER = Record(
    learnt.CoverLearner,
    "",
    limits=Record(constraints.Limits, "k require forbid prior edge_prior"),
    scoring=_SCORING,
)
_FAMILIES = Record(families.Families, "scores k class=target class_score=log_offset remarks=notes training")

SCHEMA = {
    "workspace": Record(Workspace, "bindings assumptions declared eps"),
    "assumption": Record(Assumption, "text formula"),
    "value": Record(Reply, "value subject denial restrictions under detailed streamed search"),
    "message": Record(messages.Message, "lines=blocks fields"),
    "grid": Record(Grid, "header rows"),
    # Tables and models
    "table": Record(table.Table, _TABLE),
    "column": Record(columns.Column, "name values=texts codes nominal joined declared"),
    "identities": Record(identities.Identities, "numbers ids indexed answered picked"),
    "row identity": Record(identities.RowIdentity, "row source_row id"),
    "row": Record(identities.Row, "cells identity typed"),
    "numbers": Record(columns.Numerals, "numbers"),
    "feature": Record(
        features.Feature, "name values numbers cuts aliases order verbatim", training=_HISTOGRAM
    ),
    "network": Record(network.Network, "variables notes latent ties"),
    "variable": Record(network.Variable, "feature parents table"),
    "model": Record(classifier.Classifier, _MODEL, **_MODEL_PARTS),
    "repaired model": Record(repair.Repaired, f"{_MODEL} changed", **_MODEL_PARTS),
    "factor": Record(factors.Factor, "scope logs error"),
    "recipe": Record(
        recipe.Recipe,
        "structure class=target features drop alpha bins cuts like nominal missing "
        "fit label increasing decreasing orders special weights max_features",
        learner=_LEARNER,
    ),
    "distribution": Record(
        compiled.GeneratorObdd, "features eps", automaton=Record(WeightedAutomaton, "targets logs")
    ),
    # Formulas
    "in": Record(formulas.Member, "feature values=texts intervals"),
    "decides": Record(formulas.Decision, "model label"),
    "threshold": Record(formulas.Threshold, "features", comparison=Record(sums.Comparison, "constant terms")),
    "term": Record(sums.Term, "scope values"),
    "not": Record(formulas.Not, "body"),
    "and": Record(formulas.And, "parts"),
    "xor": Record(formulas.Xor, "left right"),
    "exists": Record(formulas.Exists, "body features"),
    "diagram": Record(compiled.DiagramFormula, "features -loaded", diagram=Record(Diagram, "layers root")),
    "complete reason": Record(
        diagrams.CompleteReason, "features -loaded unknown", diagram=Record(Diagram, "layers root")
    ),
    "compiled": Record(compiled.Compiled, f"{_COMPILATION} body lower upper probability"),
    "compiled model": Record(compiled.CompiledModel, f"{_COMPILATION} model by_label"),
    # Verdicts
    "verdict": Record(results.Verdict, _VERDICT),
    "incomparable": Record(results.Incomparable, _VERDICT),
    "comparison": Record(answers.ComparisonVerdict, f"{_VERDICT} -relation"),
    "assertion": Record(answers.Assertion, f"{_VERDICT} evidence name relation"),
    "relation": Record(arithmetic.Relation, "left symbol right sides"),
    "figure": Record(arithmetic.Figure, "text value doubt -about"),
    "operation": Record(arithmetic.Operation, "text symbols operands"),
    "robustness": Record(results.Robustness, f"{_VERDICT} radius distances"),
    "property": Record(
        audits.PropertyVerdict,
        f"{_VERDICT} affected",
        origin=Record(audits.NearestRow, "row distance row_identity=identity"),
    ),
    "outcome": Record(results.Outcome, "value"),
    "witness": Record(results.Witness, "instance decisions impossible"),
    # Numbers
    "quantity": Record(results.Quantity, _NUMBER),
    "probability": Record(results.Probability, f"{_NUMBER} under rows"),
    "count": Record(results.Count, f"{_NUMBER} total total_exact"),
    "difference": Record(results.Difference, f"{_NUMBER} under rules regions witnesses rows swaps"),
    "same decision": Record(same_decision.SameDecision, f"{_NUMBER} under rows decision alters altered_by"),
    "same decision query": Record(same_decision.SameDecisionQuery, "answer"),
    "share": Record(structure_posterior.Share, f"{_NUMBER} holds fails draws"),
    "fraction": Record(Fraction, "numerator denominator"),
    "estimate": Record(estimates.Estimate, "hits samples confidence trusted sequential population"),
    "spread estimate": Record(estimates.SpreadEstimate, "samples confidence trusted rates proved"),
    "ratio estimate": Record(disparities.RatioEstimate, "samples confidence trusted rates proved"),
    "left out": Record(results.LeftOut, "amount features may_hold may_fail"),
    "probability query": Record(quantities.ProbabilityQuery, "formula given under seed"),
    "count query": Record(quantities.CountQuery, "formula given over seed"),
    "fairness query": Record(
        fairness_bounds.SpreadQuery,
        "groups spread kind",
        weighing=Record(fairness_bounds.FairnessQuery, "decision given under seed"),
    ),
    # Predictions, explanations and audits
    "prediction": Record(prediction.Prediction, _PREDICTION),
    "truths": Record(predictions.Truths, "rows outside identity"),
    "evaluation": Record(
        evaluation.Evaluation,
        "accuracy labels confusion unknown notes unknown_rows seen_rows label auc log_loss brier calibration "
        "intervals confidence curves reliability cost best_cost best_threshold -about",
    ),
    "likelihood": Record(likelihood.Likelihood, "logs missing unknown absent confidence draws notes"),
    "instances": Record(results.Instances, f"{_TABLE} complete met under ignored method"),
    "marginals": Record(inference_results.Marginals, f"{_ANSWER} posteriors under"),
    "most probable": Record(
        inference_results.MostProbable, f"{_ANSWER} instance probability log_probability under"
    ),
    "explanation": Record(results.Explanation, f"{_EXPLANATION} rules probability ranking"),
    "flip": Record(results.Flip, f"{_EXPLANATION} instance distance changes decisions"),
    "recourse": Record(recourse_results.Recourse, f"{_ANSWER} unknown decision to cost moves met excluded"),
    "unanswered": Record(results.Unanswered, f"{_ANSWER} unknown status"),
    "move": Record(recourse_results.Move, "feature before after cost rising until"),
    "features": Record(results.FeatureSet, f"{_EXPLANATION} features necessary"),
    "explanations": Record(tabulated.Tabulated, f"{_TABLE} answers met ignored method"),
    "recourses": Record(changes.Recourses, f"{_TABLE} answers met ignored method asked to"),
    "rules": Record(results.RuleCover, f"{_ANSWER} rules lower covered upper under complete met short"),
    "short rules": Record(results.ShortRules, "rules precision max_conditions coverage met"),
    "short rule": Record(results.ShortRule, "conditions precision coverage rows"),
    "swap": Record(results.Swap, "before after share exact rows"),
    "notice": Record(
        attributions.Notice,
        f"{_ANSWER} unknown decision label reference under unit factors enough score threshold background",
    ),
    "adverse factor": Record(attributions.AdverseFactor, "feature value points"),
    "notices": Record(notices.Notices, f"{_TABLE} answers met ignored method"),
    "rule": Record(results.Rule, "fixed conditions"),
    "region": Record(results.Region, "conditions share rate exact"),
    "condition": Record(results.Condition, "feature values"),
    "shap": Record(
        attributions.Attribution,
        f"{_ANSWER} unknown instance label against values base background under unit threshold",
    ),
    "shap table": Record(
        attributions.Attributions, f"{_TABLE} background under ignored method unit threshold unknown"
    ),
    "fairness": Record(
        audits.Fairness,
        f"{_ANSWER} label groups difference altered under "
        "ratio gaps intervals confidence reference min_rows set_aside large",
    ),
    "group": Record(audits.Group, "rates rows intervals ratio"),
    "proxies": Record(audits.Proxies, f"{_ANSWER} features under rows"),
    "proxy": Record(audits.Proxy, "feature strength use"),
    # Structures
    "scores": Record(
        local.LocalScores,
        "names parents logs notes pruned",
        origin=Record(local.Origin, "table recipe", scoring=_SCORING),
    ),
    "optimum": Record(learnt.Optimum, "edges cover score upper optimal interrupted model notes"),
    "structure difference": Record(equivalence.StructureDifference, "changes notes"),
    "structures": Record(averaging.Structures, "", families=_FAMILIES),
    "draws": Record(averaging.Drawn, "dags acceptance met notes", families=_FAMILIES),
    "training set": Record(training.TrainingSet, "table class=target features notes weights"),
    "coded column": Record(training.Encoded, "feature codes"),
    "total": Record(averaging.Total, "log_lower log_upper exact confidence met notes"),
    "edges": Record(edges.Edges, "bounds exact confidence met"),
    "ranked edges": Record(edges.RankedEdges, "names pairs lower upper"),
    "average": Record(averaging.Averaged, f"{_PREDICTION} votes"),
}
