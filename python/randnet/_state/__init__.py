"""Declarations of fitted state, and the one writer and reader that follow from them."""
