"""The kinds of model that turn texts into logits."""
