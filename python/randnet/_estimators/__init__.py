"""The scikit-learn faces of the pipeline, and of its rivals."""
