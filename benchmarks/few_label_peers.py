"""What a user would try first.

Each takes training rows, and gives a function from texts to flags.
"""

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


def _fitted(classifier, encode, texts, targets, multi_label):
    if multi_label:
        each = OneVsRestClassifier(classifier).fit(encode(texts), targets)
        return lambda unseen: each.predict(encode(unseen)).astype(bool)
    classifier.fit(encode(texts), targets.argmax(axis=1))
    return lambda unseen: classifier.predict(encode(unseen))[:, None] == np.arange(targets.shape[1])


def _half_precision():
    """Where the hardware has it, as emoray does."""
    device = pick_device(None)
    dtype = half_precision(device)
    return torch.autocast(device.type, dtype, enabled=dtype is not None, cache_enabled=False)


def _on_embeddings(encoder, texts, targets, multi_label):
    """Logistic regression with `C=10` and balanced classes."""

    def encode(part):
        with _half_precision():
            return encoder.encode(part, normalize_embeddings=True)

    regression = LogisticRegression(alpha=0.1, class_weight="balanced", max_iter=1000)
    return _fitted(regression, encode, texts, targets, multi_label)


def frozen_probe(texts, targets, multi_label, english):
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(LARGE if english else MULTILINGUAL)
    return _on_embeddings(encoder, texts, targets, multi_label)


def tf_idf(texts, targets, multi_label, english):
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    encode = vectorizer.fit(texts).transform
    return _fitted(LinearSVC(class_weight="balanced"), encode, texts, targets, multi_label)


def setfit(texts, targets, multi_label, english):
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
        # It sets its batch size after `transformers` has noted the default of 8.
        trainer.st_trainer._train_batch_size = settings.embedding_batch_size
        with _half_precision():
            trainer.train_embeddings(texts, labels.tolist(), args=settings)
    return _on_embeddings(model.model_body, texts, targets, multi_label)


PEERS = {"frozen probe": frozen_probe, "TF-IDF": tf_idf, "SetFit": setfit}
