"""A fit as text, and as a notebook shows it."""

from html import escape

from mbic_core.results.fit import Fit
from mbic_core.results.tables import Columns, aligned, html_table, model_columns, set_columns

CAUTION = "The p-values and standard errors ignore the selection, so they overstate the evidence."
EMPTY = "No candidate lowers the criterion."


def as_text(fit: Fit) -> str:
    table = [*aligned(_columns(fit)), "", CAUTION] if len(fit.selected) else [EMPTY]
    return "\n".join([*describe(fit), "", *table])


def as_html(fit: Fit) -> str:
    table = f"{html_table(_columns(fit))}<p>{CAUTION}</p>" if len(fit.selected) else EMPTY
    lines = "<br>".join(map(escape, describe(fit)))
    # These classes keep a notebook from typesetting what lies between two $ in names.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{lines}</p>{table}</div>'


def describe(fit: Fit) -> list[str]:
    """Sentences on the search and on what happened to the data."""
    account = fit.account
    lines = [
        f"Selected {len(fit.selected)} of {fit.n_candidates:,} candidates on {fit.n_samples:,} "
        f"samples by {fit.strategy} search: {fit.criterion} = {fit.value:.3f}, "
        + (
            f"{fit.family} deviance = {fit.deviance:.3f}."
            if fit.rss is None
            else f"RSS = {fit.rss:.6g}."
        )
    ]
    lines += describe_model(fit)
    if fit.stopped == "max_size":
        lines.append(f"The search stopped at max_size = {fit.max_size}; more may belong.")
    lines += [f"Samples left out: {n:,} ({why})." for why, n in account.samples_dropped.items()]
    lines += [
        f"Candidates left out: {n:,} ({why})." for why, n in account.candidates_excluded.items()
    ]
    if account.imputed_values:
        lines.append(f"Missing values replaced by their column's mean: {account.imputed_values:,}.")
    if account.redundant_covariates:
        names = ", ".join(fit.covariate_names[i] for i in account.redundant_covariates)
        lines.append(f"Covariates left out as redundant: {names}.")
    return lines + describe_resampling(fit)


def describe_resampling(fit: Fit) -> list[str]:
    return [each.describe() for each in (fit.stability, fit.permutations) if each is not None]


def describe_model(fit: Fit) -> list[str]:
    """Sentences on the correction for structure, and on any departure from the family's model."""
    structure, lines = fit.structure, []
    if structure.reason:
        method = {"pcs": f"{structure.n_components} principal components", "mixed": "mixed model"}
        lines.append(
            f"Structure: {method.get(structure.method, 'no correction')}; {structure.reason}."
        )
    if structure.heritability is not None:
        lines.append(f"Heritability of the background: {structure.heritability:.3f}.")
    if fit.dispersion:
        lines.append(
            f"The counts are overdispersed: negative binomial, with variance mean + "
            f"{fit.dispersion:.3g} mean^2."
        )
    if fit.firth:
        lines.append(
            "The likelihood has no finite maximum (separation): the estimates are Firth's."
        )
    return lines


def _columns(fit: Fit) -> Columns:
    columns = model_columns(fit)
    del columns["index"], columns["statistic"]
    if fit.proxies is not None:
        columns["set_size"] = set_columns(fit)["set_size"]
    return columns
