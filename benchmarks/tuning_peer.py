"""`Trainer.hyperparameter_search` with Optuna, at `Trainer`'s fastest settings. Single-label."""

import tempfile
import time
from pathlib import Path

import optuna
import pandas as pd
import torch
from sklearn.metrics import f1_score

from emoray.hub import quiet_transformers
from emoray.networks.neural import half_precision, pick_device

TRIALS = 12


def search_with_trainer(model_id: str, train: Path, test: Path, layers: int, epochs: int) -> dict:
    """The time is that of the search, and of training its winner on all rows."""
    transformers, device = quiet_transformers(), pick_device(None)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_id)
    tables = [pd.read_csv(file) for file in (train, test)]
    labels = sorted(tables[0]["label"].unique())
    rows, unseen = (
        [tokenizer(text) | {"label": labels.index(label)} for text, label in table.to_numpy()]
        for table in tables
    )

    def new_model():
        model = transformers.AutoModelForSequenceClassification.from_pretrained(
            model_id,
            num_labels=len(labels),
            num_hidden_layers=layers,
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
        )
        model.get_input_embeddings().requires_grad_(False)
        return model

    def macro_f1(output) -> dict:
        return {"f1": f1_score(output.label_ids, output.predictions.argmax(1), average="macro")}

    with tempfile.TemporaryDirectory() as scratch:
        arguments = transformers.TrainingArguments(
            scratch,
            num_train_epochs=epochs,
            per_device_train_batch_size=16,
            per_device_eval_batch_size=32,
            warmup_steps=0.08,
            train_sampling_strategy="group_by_length",
            bf16=half_precision(device) == torch.bfloat16,
            use_cpu=device.type == "cpu",
            eval_strategy="epoch",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        held_out = len(rows) // 5
        trainer = transformers.Trainer(
            args=arguments,
            model_init=new_model,
            train_dataset=rows[held_out:],
            eval_dataset=rows[:held_out],
            processing_class=tokenizer,
            compute_metrics=macro_f1,
        )
        trainer.remove_callback(transformers.PrinterCallback)
        started = time.perf_counter()
        best = trainer.hyperparameter_search(
            lambda t: {"learning_rate": t.suggest_float("learning_rate", 1e-5, 1e-3, log=True)},
            lambda metrics: metrics["eval_f1"],
            n_trials=TRIALS,
            direction="maximize",
            backend="optuna",
            sampler=optuna.samplers.TPESampler(n_startup_trials=5, seed=0),
        )
        trainer.args.learning_rate = best.hyperparameters["learning_rate"]
        trainer.train_dataset = rows
        trainer.train()
        score = trainer.predict(unseen).metrics["test_f1"]
    return {"score": score, "seconds": time.perf_counter() - started}
