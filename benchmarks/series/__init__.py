"""Forecasts and unusual points, measured on periods that the code has not seen."""
