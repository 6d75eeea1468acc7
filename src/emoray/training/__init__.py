"""The one training loop, with DDP and DeepSpeed behind one seam."""
