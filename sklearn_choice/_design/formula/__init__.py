"""Formulas: from their text to the columns of a model's terms.

`parse` splits the text into products, each factor an `expression`, and `settings` tells the
reader which columns those need. `learning` then fits the levels and `transforms`. The result,
an `expansion`, names the columns, which `columns` and `values` compute for any data.
"""
