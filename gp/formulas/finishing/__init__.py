"""From a search's best trees to the formulas that are shown."""
