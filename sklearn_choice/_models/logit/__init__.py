"""The conditional, binary and multinomial logit."""
