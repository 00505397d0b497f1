"""randnet against its peers, interleaved."""
