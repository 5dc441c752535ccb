"""From the user's data to validated choice sets. Only this package knows the layouts.

Begin with `read.read_choices`, which fills one `choices.ChoiceData` in four steps.

1. `table` finds the columns of any X, and `spec` holds what the user said about them.
2. The `layout`, `long` or `wide`, gives each cell its case and its alternative.
3. `checks` reads the `columns` and lists the `problems`, with `blanks` and `outcomes`.
4. `settle` refuses or drops those, and has the rest laid out as rectangles.

`containers`, `values`, `labels` and `keys` each read single columns. `varying`, `scaling`,
`persons`, `stages` and `counts` work on the result. `probabilities` and `roles` serve scorers.
"""
