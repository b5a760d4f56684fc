"""Train the model that finds the main content of busy pages (crawler/extract/html/model/).

The data is WCXB 1.0 by Murrough Foley (CC BY 4.0) and the news articles of Fundus's parser tests,
as JSON Lines compressed with xz, each with `url`, `type`, `html` and the main `text`. It first
trains without a fifth of the sites and scores on those, which no tuning should look at. The model
that it saves is then trained on all.

needs: pip install lightgbm scikit-learn
run:   python -m tests.benchmarks.train_extraction DATA...
"""

import argparse
import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from crawler.extract import extract
from crawler.extract.html.content import candidate_regions, main_part, prepare
from crawler.extract.html.metadata import Head
from crawler.extract.html.model import classifier, rating
from crawler.extract.html.model.features import describe
from crawler.extract.html.model.layout import Layout
from crawler.extract.html.templates import parse_as_shown
from tests.benchmarks.score_extraction import f1, visible_text
from tests.benchmarks.wcxb import is_held_out, read_pages, site_number, site_of, words

# A term must occur on this many sites, so that no weight belongs to one site.
MIN_SITES = {"names": 6, "words": 20, "shapes": 10}
# A larger scale is a weaker pull towards zero.
SCALES = {"names": 0.6, "words": 1.0, "shapes": 3.0}
FOLDS = 8
# Kinds of page that are rare in the data, and unlike the rest.
EMPHASIS = {"product": 2.5, "news": 3}
TREES = 100
BOOSTING = {
    "objective": "cross_entropy",
    "boost_from_average": False,
    "num_leaves": 16,
    "learning_rate": 0.14,
    "max_bin": 31,
    "feature_fraction": 0.4,
    "min_sum_hessian_in_leaf": 0.4,
    "lambda_l2": 3,
    "num_threads": 1,
    "verbose": -1,
}


@dataclass
class Example:
    site: str
    is_held_out: bool
    head: Head
    regions: list
    labels: numpy.ndarray
    importance: numpy.ndarray


def make_example(page):
    html = page["html"].encode(errors="replace")
    root = parse_as_shown(html)
    head = Head(root, "")
    part = main_part(root, by_model=True)
    prepare(part, html, head)
    regions = candidate_regions(part, head)
    blocks = [words(region.text) for region in regions if region.text]
    truth = words(page["text"])
    sizes = numpy.array([len(block) for block in blocks])
    # The score is a mean over pages, so a word of a short page counts for more.
    importance = (sizes + 2) / (len(truth) + 0.3 * sizes.sum() + 50)
    importance *= EMPHASIS.get(page.get("type"), 1)
    labels = label(blocks, truth)
    return Example(site_of(page), is_held_out(page), head, regions, labels, importance)


def label(blocks, truth):
    """How much of each block is in the main text. Long blocks claim their words first."""
    unclaimed, text, trigrams = Counter(truth), f" {' '.join(truth)} ", set(trigrams_of(truth))
    labels = numpy.zeros(len(blocks))
    for i, block in sorted(enumerate(blocks), key=lambda item: -len(item[1])):
        if len(block) < 4:
            share = bool(block) and f" {' '.join(block)} " in text
        else:
            share = numpy.mean([trigram in trigrams for trigram in trigrams_of(block)])
        if share > 0.4:
            claimed = Counter(block) & unclaimed
            unclaimed.subtract(claimed)
            share = min(1.2 * share, claimed.total() / len(block))
        labels[i] = share
    return labels


def trigrams_of(items):
    return zip(items, items[1:], items[2:], strict=False)


def own_terms(block):
    terms = Counter(("names", term) for term in block.opening)
    terms.update(("words", term) for term in rating.word_terms(block))
    terms["shapes", rating.shape_term(block)] = 1
    return terms


def inheritance(regions):
    """How much of each region's names each block inherits."""
    numbers = {region: number for number, region in enumerate(regions)}
    blocks = [region for region in regions if region.text]
    rows, columns, shares = [], [], []
    for row, region in enumerate(blocks):
        share = 1
        while region and share > 0.02:
            rows.append(row)
            columns.append(numbers[region])
            shares.append(share)
            region, share = region.parent, share * rating.INHERITED
    return sparse.csr_array((shares, (rows, columns)), (len(blocks), len(regions)))


def term_matrix(examples):
    """A row for each block, and the term of each column."""
    regions = [region for example in examples for region in example.regions]
    names = [Counter(("names", term) for term in rating.name_terms(r)) for r in regions]
    vectorizer = DictVectorizer(sort=False)
    both = vectorizer.fit_transform(names + [own_terms(r) for r in regions if r.text])
    matrix = inheritance(regions) @ both[: len(regions)] + both[len(regions) :]
    return sparse.csr_matrix(matrix), vectorizer.feature_names_


class LinearModel:
    def __init__(self, examples):
        matrix, terms = term_matrix(examples)
        sizes = [len(example.labels) for example in examples]
        _, sites = numpy.unique([example.site for example in examples], return_inverse=True)
        sites = numpy.repeat(sites, sizes)
        by_site = sparse.csr_matrix((numpy.ones(len(sites)), (sites, range(len(sites)))))
        site_counts = (by_site @ matrix).getnnz(axis=0)
        common = [i for i, (kind, _) in enumerate(terms) if site_counts[i] >= MIN_SITES[kind]]
        self.terms = [terms[i] for i in common]
        self.scales = numpy.array([SCALES[kind] for kind, _ in self.terms])
        self.rows = (matrix[:, common] @ sparse.diags(self.scales)).tocsr()
        self.folds = numpy.repeat(list(map(fold, examples)), sizes)
        self.labels = numpy.concatenate([example.labels >= 0.5 for example in examples])
        self.importance = numpy.concatenate([example.importance for example in examples])

    def weights(self, without_fold=-1):
        used = self.folds != without_fold
        learner = LogisticRegression(fit_intercept=False, solver="liblinear", tol=0.003)
        fitted = learner.fit(self.rows[used], self.labels[used], self.importance[used])
        weights = defaultdict(dict)
        for (kind, term), weight in zip(self.terms, fitted.coef_[0] * self.scales, strict=True):
            if abs(weight) >= 0.02:
                weights[kind][term] = round(weight, 2)
        return weights


def fold(example):
    return site_number(example.site) // 5 % FOLDS


def train_trees(examples, linear):
    """The trees learn from ratings of sites that the linear model has not seen, as in use."""
    rows, labels, importance = [], [], []
    for number in range(FOLDS):
        weights = linear.weights(without_fold=number)
        # Pages in other languages have none of the words, so the trees must do without them too.
        raters = [(rating.Rater(weights), 0.7), (rating.Rater(weights | {"words": {}}), 0.3)]
        for example in examples:
            for rater, share in raters if fold(example) == number else ():
                layout = Layout(example.regions, example.head.title, rater)
                features = describe(layout, example.head, range(len(layout.blocks)))
                rows.append(numpy.array(list(features), numpy.float32))
                labels.append(example.labels)
                importance.append(share * example.importance)
    data = lightgbm.Dataset(
        numpy.vstack(rows), numpy.concatenate(labels), weight=numpy.concatenate(importance)
    )
    return lightgbm.train(BOOSTING, data, TREES)


def compact(node):
    if "leaf_value" in node:
        return round(node["leaf_value"] / classifier.LEAF_UNIT)
    branches = compact(node["left_child"]), compact(node["right_child"])
    return [node["split_feature"], round(node["threshold"], 3), *branches]


def train(examples):
    linear = LinearModel(examples)
    booster = train_trees(examples, linear)
    model = {
        "credit": "Learned from WCXB 1.0 by Murrough Foley, CC BY 4.0, and Fundus's tests, MIT",
        "features": booster.num_feature(),
        "weights": linear.weights(),
        "trees": [compact(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]],
    }
    classifier.MODEL_FILE.write_text(json.dumps(model, separators=(",", ":")) + "\n")
    classifier.model.cache_clear()


def score(page):
    markdown = extract(page["html"].lstrip("\ufeff").encode("utf-8-sig"), "page.html").markdown
    return f1(visible_text(markdown), page["text"])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, nargs="+")
    sets = {path.name: read_pages(path) for path in parser.parse_args().data}
    examples = [make_example(page) for pages in sets.values() for page in pages]
    examples = [example for example in examples if example.regions]
    train([example for example in examples if not example.is_held_out])
    for name, pages in sets.items():
        scores = [score(page) for page in pages if is_held_out(page)]
        print(f"{name}: F1 {numpy.mean(scores):.3f} on {len(scores)} pages of held-out sites")
    train(examples)


if __name__ == "__main__":
    main()
