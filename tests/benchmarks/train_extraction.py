"""Train the model that finds the main content of busy pages (crawler/extract/html/model.json).

The data is WCXB 1.0 by Murrough Foley (CC BY 4.0), as JSON Lines compressed with xz, each with
`url`, `html` and the main `text`. It first trains without a fifth of the sites and scores on
those, which no tuning should look at. The model that it saves is then trained on all.

needs: pip install lightgbm scikit-learn
run:   python -m tests.benchmarks.train_extraction DATA
"""

import argparse
import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy
from scipy.sparse import vstack
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from crawler.extract import extract
from crawler.extract.html import boilerplate
from crawler.extract.html.content import candidate_regions
from crawler.extract.html.metadata import Head
from crawler.extract.html.model import classifier, rating
from crawler.extract.html.model.features import describe
from crawler.extract.html.tree import parse
from tests.benchmarks.score_extraction import f1, visible_text
from tests.benchmarks.wcxb import is_held_out, read_pages, site_number, site_of, words

# A term must occur on this many sites, so that no weight belongs to one site.
MIN_SITES = {"names": 10, "words": 40, "shapes": 10}
# A larger scale is a weaker pull towards zero.
SCALES = {"names": 0.6, "words": 1.0, "shapes": 3.0}
FOLDS = 8
# Kinds of page that are rare in the data, and unlike the rest.
EMPHASIS = {"product": 2.5}
TREES = 80
BOOSTING = {
    "objective": "cross_entropy",
    "boost_from_average": False,
    "num_leaves": 12,
    "learning_rate": 0.15,
    "max_bin": 31,
    "feature_fraction": 0.4,
    "min_sum_hessian_in_leaf": 0.5,
    "lambda_l2": 3,
    "num_threads": 1,
    "verbose": -1,
}


@dataclass
class Example:
    site: str
    head: Head
    regions: list
    labels: numpy.ndarray
    importance: numpy.ndarray


def make_example(page):
    root = parse(page["html"].encode(errors="replace"))
    head = Head(root, page["url"])
    boilerplate.remove_unseen(root)
    regions = candidate_regions(root, head)
    blocks = [words(region.text) for region in regions if region.text]
    truth = words(page["text"])
    sizes = numpy.array([len(block) for block in blocks])
    # The score is a mean over pages, so a word of a short page counts for more.
    importance = (sizes + 2) / (len(truth) + 0.3 * sizes.sum() + 50)
    importance *= EMPHASIS.get(page.get("type"), 1)
    return Example(site_of(page), head, regions, label(blocks, truth), importance)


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


def terms_of_blocks(example):
    inherited = {None: {}}
    for region in example.regions:
        outer = inherited[region.parent]
        names = Counter({term: rating.INHERITED * n for term, n in outer.items() if n > 0.02})
        names.update(("names", term) for term in rating.name_terms(region))
        inherited[region] = names
        if region.text:
            terms = names.copy()
            terms.update(("words", term) for term in rating.word_terms(region))
            terms["shapes", rating.shape_term(region)] = 1
            yield terms


class LinearModel:
    def __init__(self, examples):
        self.examples = examples
        sites = defaultdict(set)
        for example in examples:
            for term in set().union(*terms_of_blocks(example)):
                sites[term].add(example.site)
        common = [term for term in sites if len(sites[term]) >= MIN_SITES[term[0]]]
        vectorizer = DictVectorizer().fit([dict.fromkeys(common, 1)])
        self.terms = vectorizer.feature_names_
        self.scales = numpy.array([SCALES[kind] for kind, _ in self.terms])
        self.rows = [
            vectorizer.transform(terms_of_blocks(example)).multiply(self.scales).tocsr()
            for example in examples
        ]

    def weights(self, without_fold=None):
        used = [i for i, example in enumerate(self.examples) if fold(example) != without_fold]
        fitted = LogisticRegression(fit_intercept=False, solver="liblinear", random_state=0).fit(
            vstack([self.rows[i] for i in used]),
            numpy.concatenate([self.examples[i].labels >= 0.5 for i in used]),
            numpy.concatenate([self.examples[i].importance for i in used]),
        )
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
        # Pages in other languages have none of the words.
        raters = [(rating.Rater(weights), 0.85), (rating.Rater(weights | {"words": {}}), 0.15)]
        for example in examples:
            for rater, share in raters if fold(example) == number else ():
                features = list(describe(example.regions, example.head, rater))
                rows.append(numpy.array(features, numpy.float32))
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


def train(pages):
    examples = [example for example in map(make_example, pages) if example.regions]
    linear = LinearModel(examples)
    booster = train_trees(examples, linear)
    return {
        "credit": "Learned from WCXB 1.0 by Murrough Foley, CC BY 4.0",
        "features": booster.num_feature(),
        "weights": linear.weights(),
        "trees": [compact(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]],
    }


def save(model):
    classifier.MODEL_FILE.write_text(json.dumps(model, separators=(",", ":")) + "\n")


def score(page):
    markdown = extract(page["html"].lstrip("\ufeff").encode("utf-8-sig"), "page.html").markdown
    return f1(visible_text(markdown), page["text"])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    pages = read_pages(parser.parse_args().data)
    save(train([page for page in pages if not is_held_out(page)]))
    scores = [score(page) for page in pages if is_held_out(page)]
    print(f"F1 {numpy.mean(scores):.3f} on {len(scores)} pages of the sites that were kept aside")
    save(train(pages))


if __name__ == "__main__":
    main()
