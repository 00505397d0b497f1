"""The Forecaster: windows of a collection, a network that learns them, and its face."""
