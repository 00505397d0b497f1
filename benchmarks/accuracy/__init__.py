"""How good the defaults are, from raw inputs."""
