"""The latent-class logit: a few kinds of person, each with a logit of their own."""
