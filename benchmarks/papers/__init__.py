"""The experiments of the two papers; see docs/papers.md."""
