"""The questions asked of a patch, one a module. Each answers with findings, and `verdict` weighs them."""
