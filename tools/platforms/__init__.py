"""Builds randnet's wheels for every system on one Linux x86-64 machine, and tests them there."""
