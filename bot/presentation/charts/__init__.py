"""Vega-Lite specifications, one file for each family of charts.

Fields have fixed names, and text from the result goes only into data and titles, so none is read as an expression.
"""
