"""The training device: a CUDA GPU if one is available, otherwise the CPU."""

import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
