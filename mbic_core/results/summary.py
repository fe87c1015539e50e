"""A fit as text."""

from mbic_core.results.fit import Fit


def summarise(fit: Fit) -> str:
    return "\n".join([*describe(fit), "", *_table(fit)])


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
    structure = fit.structure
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
    return lines


def _table(fit: Fit) -> list[str]:
    if not len(fit.selected):
        return ["No candidate lowers the criterion."]
    width = max(map(len, [*fit.names, "name"]))
    rows = [
        f"{index:>9}  {name:<{width}} {coef:>12.5g} {stderr:>12.5g} {t:>10.4g} {log_p:>10.4g}"
        for index, name, coef, stderr, t, log_p in zip(*fit.columns().values(), strict=True)
    ]
    return [
        f"{'index':>9}  {'name':<{width}} {'coef':>12} {'stderr':>12} {'statistic':>10} "
        f"{'-log10 p':>10}",
        *rows,
        "",
        "The p-values and standard errors ignore the selection, so they overstate the evidence.",
    ]
