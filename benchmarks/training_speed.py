"""Training throughput of members side by side, against `transformers.Trainer`.

    python benchmarks/training_speed.py DATA [--rows N] [--member ID]...

Each method trains the same models for one epoch on the same rows, in batches of 32, on all cores.
Trainer takes the models one after another; emoray runs them as `emoray train` does, on Ray. Only
the training loop is timed, without loading. Emoray's time includes its pass over validation texts.
"""

import argparse
import tempfile
import time
from dataclasses import replace

import numpy as np

import emoray
from emoray.data.labelled.loading import load_dataset
from emoray.hub import quiet_transformers
from emoray.networks.neural import half_precision, pick_device
from emoray.runs.folder import RunFolder

MEMBERS = ["sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"]
BATCH_SIZE, MAX_LENGTH = 32, 128


def trainer_seconds(model_id, dataset, *, grouped, our_settings, bf16, lora=False):
    transformers, device = quiet_transformers(), pick_device(None)
    tokenizer = transformers.AutoTokenizer.from_pretrained(model_id)
    config = transformers.AutoConfig.from_pretrained(model_id, num_labels=len(dataset.labels))
    if our_settings:
        config.update({name: 0.0 for name in config.to_dict() if "dropout" in name})
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        model_id, config=config, dtype="bfloat16" if lora and bf16 else "float32"
    )
    model.get_input_embeddings().requires_grad_(not our_settings)
    if lora:
        from peft import LoraConfig, get_peft_model

        adapter = LoraConfig(
            task_type="SEQ_CLS", r=8, lora_dropout=0.1, target_modules="all-linear"
        )
        model = get_peft_model(model, adapter)
    rows = [
        {**tokenizer(text, truncation=True, max_length=MAX_LENGTH), "label": int(flags.argmax())}
        for text, flags in zip(dataset.train.texts, dataset.train.targets, strict=True)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        arguments = transformers.TrainingArguments(
            scratch,
            num_train_epochs=1,
            per_device_train_batch_size=BATCH_SIZE,
            train_sampling_strategy="group_by_length" if grouped else "random",
            bf16=bf16,
            use_cpu=device.type == "cpu",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(
            model, arguments, train_dataset=rows, processing_class=tokenizer
        )
        trainer.remove_callback(transformers.PrinterCallback)
        return trainer.train().metrics["train_runtime"]


def emoray_seconds(members, dataset, precision):
    """The time until the last member ends, given that they start together."""
    training = {"epochs": 1, "batch_size": BATCH_SIZE, "precision": precision}
    with tempfile.TemporaryDirectory() as out:
        started = time.perf_counter()
        config = {"training": training}
        model = emoray.train(
            dataset, out, preset="balanced", config=config, members=members, quiet=True
        )
        print(f"(emoray in {precision}, with Ray's start: {time.perf_counter() - started:.0f} s)")
        results = [RunFolder(out).result(member.key) for member in model.manifest.members]
        return max(result.record.train_seconds for result in results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--rows", type=int, default=1280)
    parser.add_argument("--member", action="append", help="No more of them than there are cores.")
    arguments = parser.parse_args()
    members, whole = arguments.member or MEMBERS, load_dataset(arguments.data)
    rows = np.random.default_rng(0).permutation(len(whole.train))[: arguments.rows]
    few = whole.validation.take(range(BATCH_SIZE))
    dataset = replace(whole, train=whole.train.take(rows), validation=few, test=few)

    has_bf16 = half_precision(pick_device(None)) is not None
    precisions = ["auto", "fp32"] if has_bf16 else ["fp32"]
    ours = {name: emoray_seconds(members, dataset, name) for name in precisions}
    methods = {
        "dynamic padding": (False, False, False),
        "length grouping": (True, False, False),
        "dynamic padding, our freezing and dropout": (False, True, False),
        "length grouping, our freezing and dropout": (True, True, False),
    }
    if has_bf16:
        methods["length grouping, our freezing and dropout, bf16"] = (True, True, True)
    texts = len(members) * len(dataset.train)
    for name, seconds in ours.items():
        print(f"emoray, precision {name}: {texts / seconds:.0f} texts/s")
    for name, (grouped, our_settings, bf16) in methods.items():
        each = {
            member: trainer_seconds(
                member, dataset, grouped=grouped, our_settings=our_settings, bf16=bf16
            )
            for member in set(members)
        }
        seconds = sum(each[member] for member in members)
        ratios = ", ".join(
            f"{seconds / own:.1f}x in {precision}" for precision, own in ours.items()
        )
        print(f"Trainer, {name}: {texts / seconds:.0f} texts/s; emoray is {ratios}", flush=True)


if __name__ == "__main__":
    main()
