"""Differential equations, by least squares on sine units."""
