from html.parser import HTMLParser

import numpy as np
from transfer import doses_and_trait, write

import mbic_core as mc

DOSES, Y = doses_and_trait()
MARKUP = "<script>$\\frac$&lt;"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text.append(data)


def test_the_page_is_self_contained_and_names_stay_text(tmp_path):
    names = {"sid": [f"{MARKUP}{j}" for j in range(20)], "chromosome": ["$^$<script>"] * 20}
    genotypes = write(tmp_path / "g.bed", DOSES, allele_1=["<script>"] * 20, **names)
    traits = {MARKUP: Y, "=1+1": Y[::-1]}
    fits = mc.select_many(genotypes, traits)
    evidence = {name: mc.Evidence(fits[name], genotypes, y) for name, y in traits.items()}
    mc.save_report(evidence, tmp_path / "report.html", title=f"</title>{MARKUP}")
    page = Page((tmp_path / "report.html").read_text())
    assert "script" not in page.tags
    assert {MARKUP, f"{MARKUP}3", "=1+1", "No candidate lowers the criterion."} <= set(page.text)
    assert [link[:15] for link in page.links] == ["#trait-1", "#trait-2", *["data:image/png;"] * 6]

    cell = Page(fits[MARKUP]._repr_html_())
    assert "script" not in cell.tags
    assert (cell.tags.count("tr"), f"{MARKUP}3" in cell.text) == (4, True)


def test_a_matrix_that_is_selected_whole_has_a_report(tmp_path):
    X = np.nan_to_num(DOSES[:, [3, 7]])
    mc.save_report({"y": mc.Evidence(mc.select(X, Y), X, Y)}, tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text())
    assert (page.tags.count("img"), {"x0", "x1"} <= set(page.text)) == (3, True)
