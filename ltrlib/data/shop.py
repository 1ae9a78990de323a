"""A simulated shop's search log: the kind of table that users bring."""

import numpy as np
import pandas as pd

from ltrlib.core import checks

BRANDS = ["Alder", "Brook", "Corvo", "Dunlin", "Ember", "Fjord", "Gorse", "Heron"]
ADJECTIVES = ["compact", "classic", "large", "folding", "quiet", "copper", "light", "sturdy"]
GOODS = {
    "kitchen": ["kettle", "toaster", "blender"],
    "garden": ["hose", "spade", "bench"],
    "office": ["lamp", "chair", "shelf"],
    "travel": ["suitcase", "tent", "flask"],
}
TYPICAL_PRICES = {"kitchen": 45.0, "garden": 30.0, "office": 80.0, "travel": 120.0}


def simulate_shop(n_queries: int = 400, mean_length: int = 25, seed: int = 0) -> pd.DataFrame:
    """A table of searches with graded products, for `load`. Everything in it is invented.

    It has free text, categories, gaps, and a `rating` that is a feature. `position` is the shop's own order, from 1
    at the top. The `grade`, from 0 to 4, is not linear in the features:

    - A good text match counts for little if the product is out of stock.
    - Shoppers like a price near the usual one for their search.
    - A rating matters only as far as reviews back it.
    - On a phone, quick delivery matters and brands do not. `device` is the same for all rows of a search.

    Parameters
    ----------
    n_queries, mean_length, seed
        The number of searches, their mean number of products, and the random seed.
    """
    rng = np.random.default_rng([checks.whole_number("seed", seed, 0), 2])
    n_queries = checks.whole_number("n_queries", n_queries)
    sizes = 2 + rng.negative_binomial(4, 4 / (checks.whole_number("mean_length", mean_length, 3) + 2), n_queries)
    search = np.repeat(np.arange(n_queries), sizes)
    n_rows = len(search)

    department = rng.choice(list(GOODS), n_queries)
    good = np.array([rng.choice(GOODS[name]) for name in department], dtype=object)[search]
    is_phone = (rng.random(n_queries) < 0.5)[search]
    brand = rng.choice(len(BRANDS), n_rows, p=np.arange(8, 0, -1) / 36)
    brand_name = np.array(BRANDS, dtype=object)[brand]

    match = rng.normal(size=n_rows)
    quality = rng.normal(size=n_rows)
    markup = rng.normal(0, 0.5, n_rows)
    in_stock = rng.random(n_rows) < 0.85
    delivery_days = rng.integers(1, 11, n_rows)
    n_reviews = np.floor(rng.lognormal(2, 1.8, n_rows))
    merit = (
        match * np.where(in_stock, 1.0, 0.3)
        - 1.0 * ~in_stock
        - 1.2 * np.abs(markup)
        + 0.8 * quality * n_reviews / (n_reviews + 10)
        + np.where(is_phone, 0.9 * (delivery_days <= 3), np.sin(2.0 * brand) / 2)
        + rng.normal(0, 0.6, n_rows)
    )

    # The shop sees the match and the quality only through noisy measures. BM25's scale differs between searches.
    bm25 = (6 + match + rng.normal(0, 0.6, n_rows)) * rng.lognormal(0.5, 0.4, n_queries)[search]
    rating = np.clip(3.9 + 0.5 * quality + rng.normal(size=n_rows) / np.sqrt(n_reviews + 1), 1, 5)
    click_rate = 0.05 * np.exp(0.3 * merit + rng.normal(0, 0.7, n_rows))
    price = pd.Series(department).map(TYPICAL_PRICES).to_numpy()[search] * np.exp(markup)
    production_score = pd.Series(match + 0.15 * np.log1p(n_reviews) + rng.normal(0, 0.9, n_rows))

    table = pd.DataFrame(
        {
            "search_id": search + 1,
            "query": good,
            "device": np.where(is_phone, "phone", "desktop"),
            "category": department[search],
            "product_id": [f"P{number}" for number in 10_000 + rng.permutation(n_rows)],
            "title": brand_name + " " + rng.choice(ADJECTIVES, n_rows).astype(object) + " " + good,
            "brand": brand_name,
            "bm25": bm25.round(3),
            "price": price.round(2),
            "rating": np.where(n_reviews > 0, rating.round(1), np.nan),
            "n_reviews": n_reviews.astype(int),
            "click_rate": np.where(rng.random(n_rows) < 0.7, click_rate.round(4), np.nan),
            "in_stock": in_stock.astype(int),
            "delivery_days": delivery_days,
            "position": production_score.groupby(search).rank(method="first", ascending=False).astype(int),
            "grade": np.searchsorted(np.quantile(merit, [0.5, 0.75, 0.9, 0.97]), merit),
        }
    )
    return table.sort_values(["search_id", "position"], ignore_index=True)
