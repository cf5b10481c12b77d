"""Rendered street scenes with ground truth. Needs numpy and OpenCV only."""
