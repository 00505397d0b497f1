"""Series in time order, from long tables and arrays, as collections on a grid of steps."""
