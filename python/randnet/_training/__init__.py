"""From a source of rows, a layer and settings to a readout."""
