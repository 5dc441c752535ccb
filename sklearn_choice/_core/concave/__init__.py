"""The maximum of a likelihood whose terms all enter utility linearly, as in the logit."""
