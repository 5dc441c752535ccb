"""The nested logit, with nests of any depth that may overlap."""
