"""Fitted models on their way out and in: files, pickles, ONNX and C."""
