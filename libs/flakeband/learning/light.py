"""Train the light model."""

from collections import Counter
from collections.abc import Sequence

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from flakeband.failures.symptoms import symptom
from flakeband.triage.model import MAX_TERMS, Example, LightModel, Regression, features


def train_light(examples: Sequence[Example]) -> LightModel:
    rows = [features(symptom(e.error_message, e.stack_trace), e.facts) for e in examples]
    common = dict(Counter(term for row in rows for term in row).most_common(MAX_TERMS))
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform([{t: v for t, v in r.items() if t in common} for r in rows])
    model = LightModel(labels={})
    for label in sorted({label for example in examples for label in example.labels}):
        holds = [label in example.labels for example in examples]
        if all(holds):
            continue  # nothing tells when it does not hold, so it is left to the rules
        fit = LogisticRegression(C=10, class_weight="balanced", max_iter=1000).fit(matrix, holds)
        weights = zip(vectorizer.feature_names_, fit.coef_[0].round(3).tolist(), strict=True)
        model.labels[label] = Regression(round(float(fit.intercept_[0]), 3), dict(weights))
    return model
