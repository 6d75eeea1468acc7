"""What a user would try first. Each takes training rows and test texts, and gives flags."""

import tempfile

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from emoray.networks.neural import half_precision, pick_device

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
LARGE = "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def _classify(classifier, features, targets, unseen, multi_label):
    if multi_label:
        return OneVsRestClassifier(classifier).fit(features, targets).predict(unseen).astype(bool)
    answers = classifier.fit(features, targets.argmax(axis=1)).predict(unseen)
    return answers[:, None] == np.arange(targets.shape[1])


def _half_precision():
    """Where the hardware has it, as emoray does."""
    device = pick_device(None)
    dtype = half_precision(device)
    return torch.autocast(device.type, dtype, enabled=dtype is not None, cache_enabled=False)


def _on_embeddings(encoder, texts, targets, unseen, multi_label):
    """Logistic regression with `C=10` and balanced classes."""
    with _half_precision():
        known, new = (encoder.encode(part, normalize_embeddings=True) for part in (texts, unseen))
    regression = LogisticRegression(alpha=0.1, class_weight="balanced", max_iter=1000)
    return _classify(regression, known, targets, new, multi_label)


def frozen_probe(texts, targets, unseen, multi_label, english):
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(LARGE if english else MULTILINGUAL)
    return _on_embeddings(encoder, texts, targets, unseen, multi_label)


def tf_idf(texts, targets, unseen, multi_label, english):
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    known, new = vectorizer.fit_transform(texts), vectorizer.transform(unseen)
    return _classify(LinearSVC(class_weight="balanced"), known, targets, new, multi_label)


def setfit(texts, targets, unseen, multi_label, english):
    """Twenty pairs of each kind for each text, as in its paper, and the probe's balanced head."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    strategy = {"multi_target_strategy": "one-vs-rest"} if multi_label else {}
    model = SetFitModel.from_pretrained(SMALL if english else MULTILINGUAL, **strategy)
    labels = targets.astype(int) if multi_label else targets.argmax(axis=1)
    with tempfile.TemporaryDirectory() as folder:
        settings = TrainingArguments(
            folder, 16, num_iterations=20, save_strategy="no", report_to="none"
        )
        rows = Dataset.from_dict({"text": texts, "label": labels.tolist()})
        trainer = Trainer(model, settings, train_dataset=rows)
        with _half_precision():
            trainer.train_embeddings(texts, labels.tolist(), args=settings)
    return _on_embeddings(model.model_body, texts, targets, unseen, multi_label)


PEERS = {"frozen probe": frozen_probe, "TF-IDF": tf_idf, "SetFit": setfit}
