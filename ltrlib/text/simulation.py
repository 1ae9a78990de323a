"""An invented text collection, so that the workbook runs with no download."""

import numpy as np

from ltrlib.text.collection import Document, TextCollection, judgment_table

N_WORDS = 3000
N_TOPICS = 60
TOPICS_IN_A_FIELD = 6
N_DOCUMENTS = 900


def simulate_text() -> TextCollection:
    """Each document mixes common words, its field's and its topic's. A query asks for a topic in a few of its words.

    As in real text, a relevant document may lack the query's words, and resembles the other relevant ones.
    """
    rng = np.random.default_rng(0)
    zipf = 1 / np.arange(1, N_WORDS + 1)
    field_words = rng.integers(100, N_WORDS, (N_TOPICS // TOPICS_IN_A_FIELD, 80))
    topic_words = [rng.choice(field_words[topic // TOPICS_IN_A_FIELD], 20, replace=False) for topic in range(N_TOPICS)]

    def write(topic: int, length: int, on_topic: float) -> str:
        common = rng.choice(N_WORDS, length, p=zipf / zipf.sum())
        of_field = rng.choice(field_words[topic // TOPICS_IN_A_FIELD], length)
        of_topic = rng.choice(topic_words[topic], length)
        draw = rng.random(length)
        chosen = np.select([draw < on_topic, draw < on_topic + 0.1], [of_topic, of_field], common)
        return " ".join(f"w{word}" for word in chosen)

    topics = rng.integers(N_TOPICS, size=N_DOCUMENTS)
    documents = [
        Document(f"d{number}", write(topic, 6, 0.3), write(topic, int(rng.integers(30, 150)), rng.uniform(0.02, 0.2)))
        for number, topic in enumerate(topics)
    ]
    queries = {f"q{topic}": write(topic, 5, 0.7) for topic in range(N_TOPICS)}
    judgments = judgment_table((f"q{topic}", f"d{number}", 1) for number, topic in enumerate(topics))
    return TextCollection("simulated-text", documents, queries, judgments)
