"""Search by meaning with a real model. It downloads 90 MB, so it runs only with REAL_EMBEDDINGS=1."""

import os

import pytest

from tests.resources.people import PROJECT

# No question shares a noun or a verb with its answer.
ANSWERS = {
    "What food should I avoid serving?": "She is allergic to peanuts and shellfish.",
    "Which airline seat should I book?": "He prefers the aisle on long flights.",
    "Does he have any pets?": "His labrador is called Biscuit.",
    "What is her job?": "She works as a cardiologist at the hospital.",
    "What music does he like?": "He listens to jazz and plays the saxophone.",
    "How does he get to the office?": "He commutes by bicycle every morning.",
    "Was there a problem with billing?": "The invoice for March was charged twice.",
    "Which languages does she know?": "She is fluent in Portuguese and Japanese.",
}


@pytest.mark.skipif(not os.environ.get("REAL_EMBEDDINGS"), reason="set REAL_EMBEDDINGS=1")
def test_each_question_finds_its_answer(serve):
    store = serve(PROJECT / "minilm.json").sdk.store
    for number, text in enumerate(ANSWERS.values()):
        store.put_item(["facts"], str(number), {"text": text})

    best = {question: store.search_items(["facts"], query=question)["items"][0] for question in ANSWERS}
    assert {question: item["value"]["text"] for question, item in best.items()} == ANSWERS
