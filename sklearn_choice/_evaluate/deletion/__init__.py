"""What deleting one case does to a conditional logit's fit."""
