"""Turn labelled text into an ensemble of small transformers, and serve it."""
