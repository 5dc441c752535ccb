"""From columns to terms, and from checked choice sets to blocks.

Begin with `training.read_training`. From the `facts` about the columns, and any `formula`,
`choosing` makes the `terms`. With the layout they form the `design`, which reads all later
data: `derived` supplies each term's values, and `encode` and `sparse` put them into blocks.
"""
