"""Sources of whole formulas for the main search, other than breeding."""
